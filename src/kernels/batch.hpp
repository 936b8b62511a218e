// The kernels that run a batch from its table of tasks. Each warp works by itself, so the kernels
// need no barrier, and a launch may have any number of blocks.
#pragma once

#include "kernels/generic.hpp"

namespace ndcopy::detail {

/// One thread's part of a task.
struct TaskShare {
  /// Returns the thread's first unit, if a thread takes `n` units in each round of loads.
  [[nodiscard]] NDCOPY_HOST_DEVICE U32 first(U32 n) const { return warp * task_threads * n + lane; }
  /// Returns the number of units from one of the thread's rounds to its next.
  [[nodiscard]] NDCOPY_HOST_DEVICE U32 step(U32 n) const { return warps * task_threads * n; }
  [[nodiscard]] NDCOPY_HOST_DEVICE const BatchShape& shape() const {
    return *reinterpret_cast<const BatchShape*>(shapes + U64{task.shape} * 8);
  }
  [[nodiscard]] NDCOPY_HOST_DEVICE const WalkAxis* axes() const {
    return reinterpret_cast<const WalkAxis*>(&shape() + 1);
  }

  BatchTask task;  // Its addresses are real ones.
  const U8* shapes;
  U32 warp;
  U32 warps;
  U32 lane;
};

template <class Worker, class Block>
NDCOPY_HOST_DEVICE void share_out_tasks(const Block& block, const BatchParams& p, const U8* tasks,
                                        const U8* shapes) {
  constexpr U32 per_block = block_threads / task_threads;
  block.each_thread([&](U32 thread) {
    for (U32 i = block.index * per_block + thread / task_threads; i < p.count;
         i += block.count * per_block) {
      U32 number = i;
      const U32 warp = p.warps_per_task.peel(number);
      BatchTask task = reinterpret_cast<const BatchTask*>(tasks)[number];
      task.dst += p.dst - p.dst_origin;
      task.src += p.src - p.src_origin;
      Worker::work({task, shapes, warp, p.warps_per_task.divisor, thread % task_threads});
    }
  });
}

template <class Worker>
struct BatchKernel {
  using Params = BatchParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    share_out_tasks<Worker>(block, p, global(p.tasks), global(p.shapes));
  }
};

template <class Worker>
struct SmallBatchKernel {
  using Params = SmallBatchParams;

  template <class Block>
  static NDCOPY_HOST_DEVICE void run(const Block& block, const Params& p) {
    share_out_tasks<Worker>(block, p.batch, p.table + p.batch.tasks, p.table + p.batch.shapes);
  }
};

struct BatchMover {
  static NDCOPY_HOST_DEVICE void work(const TaskShare& share) {
    constexpr U32 n = loads_per_thread;
    const BatchTask& task = share.task;
    if (task.shape == BatchTask::dense) return move_dense(share);
    NDCOPY_NO_UNROLL
    for (U32 first = share.first(n); first < task.count; first += share.step(n)) {
      U32 index[n];
      U64 dst[n];
      U64 src[n];
      bool wanted[n];
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        wanted[u] = first + u * task_threads < task.count;
        index[u] = task.first + first + u * task_threads;
        dst[u] = task.dst;
        src[u] = task.src;
      }
      walk(share.axes(), share.shape().rank, index, dst, src);
      move_units(share.shape().width, dst, src, wanted);
    }
  }

 private:
  static NDCOPY_HOST_DEVICE void move_dense(const TaskShare& share) {
    constexpr U32 n = dense_loads_per_thread;
    constexpr U64 step = U64{task_threads} * vector_bytes;
    const BatchTask& task = share.task;
    NDCOPY_NO_UNROLL
    for (U32 first = share.first(n); first < task.count; first += share.step(n)) {
      const U64 offset = U64{first} * vector_bytes;
      Vector values[n] = {};
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        if (first + u * task_threads < task.count)
          values[u] = read_global(task.src + offset + u * step);
      }
      NDCOPY_UNROLL
      for (U32 u = 0; u < n; ++u) {
        if (first + u * task_threads < task.count)
          write_global(task.dst + offset + u * step, values[u]);
      }
    }
  }
};

struct BatchConverter {
  static NDCOPY_HOST_DEVICE void work(const TaskShare& share) {
    const BatchTask& task = share.task;
    const ElementOp op = share.shape().op;
    for (U32 i = share.first(1); i < task.count; i += share.step(1)) {
      U32 index[1] = {task.first + i};
      U64 dst[1] = {task.dst};
      U64 src[1] = {task.src};
      walk(share.axes(), share.shape().rank, index, dst, src);
      apply_generic(op, global(dst[0]), global(src[0]));
    }
  }
};

}  // namespace ndcopy::detail
