#include "exec/executor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "device/temporary.hpp"
#include "exec/chunk_workers.hpp"
#include "exec/jobs/copy.hpp"
#include "exec/ring.hpp"
#include "exec/staging.hpp"
#include "order/fence.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

/// Gives the chunks that are due to the worker threads.
std::function<void(const StepWindow&)> on_worker_threads(HostStage stage, uintptr_t ring,
                                                         int64_t slot_bytes, int64_t chunks) {
  return [stage = std::move(stage), ring, slot_bytes, chunks](const StepWindow& window) {
    std::array<HostTask, max_open_steps> tasks;
    const auto prepare = [&](int64_t chunk) {
      auto* const slot = reinterpret_cast<std::byte*>(ring + chunk % ring_slots * slot_bytes);
      const HostTask& task = tasks[chunk % max_open_steps] = stage.prepare(chunk, slot);
      return threads_worth_waking(task.threads, chunks * slot_bytes);
    };
    const auto run = [&](int64_t chunk, int part, int parts) {
      tasks[chunk % max_open_steps].run(part, parts);
    };
    run_chunk_workers(window, {prepare, run, stage.in_order ? 1 : max_open_steps});
  };
}

class Executor {
 public:
  Executor(const Schedule& schedule, Job& job, const Placement& placement, const Options& options)
      : schedule_(schedule),
        job_(job),
        placement_(placement),
        conditions_(placement.conditions),
        options_(options) {}

  Waited run(const Queue& queue) {
    if (schedule_.slots == 0) {
      run_in_one_stream(queue);
    } else if (schedule_.uses(Engine::host_threads)) {
      run_between_host_and_stream(queue);
      if (conditions_.blocking) return Waited::yes;
    } else {
      const bool is_source = &queue.gpu == placement_.src_gpu;
      on_other_device(*(is_source ? placement_.dst_gpu : placement_.src_gpu), queue,
                      conditions_.blocking, [&](const Queue& other) {
                        run_between_streams(is_source ? queue : other, is_source ? other : queue);
                      });
    }
    return Waited::no;
  }

 private:
  void run_in_one_stream(const Queue& queue) {
    const auto enqueue_all = [&](const Staging& staging, int64_t chunks) {
      for (int64_t chunk = 0; chunk < chunks; ++chunk) enqueue(Side::src, chunk, staging, queue);
    };
    job_.upload_tables(queue);
    const int64_t expected = split_as_expected();
    const Staging staging{schedule_, expected, {&queue, &queue}};
    if (!schedule_.uses(Storage::temporary)) return enqueue_all(staging, fit(staging, expected));
    with_temporary(queue, schedule_.chunk_bytes, [&](uintptr_t address) {
      temporary_ = address;
      enqueue_all(staging, expected);
    });
  }

  void run_between_host_and_stream(const Queue& queue) {
    job_.upload_tables(queue);
    // The gate comes before the ring, which may take the last pinned memory.
    if (!conditions_.blocking) queue.gpu.gates.reserve();
    const int64_t expected = split_as_expected();
    Staging staging{schedule_, expected, {&queue, &queue}};
    const int64_t chunks = fit(staging, expected);
    if (chunks >= INT32_MAX) {
      fail(ErrorCode::overflow, "{} chunks are too many to count; raise chunk_bytes", chunks);
    }
    const Side host = conditions_.host_side();
    const auto on_device = [&](int64_t chunk) { enqueue(other(host), chunk, staging, queue); };
    const HostRing ring{
        .chunks = chunks,
        .is_upload = host == Side::src,
        .on_device = on_device,
        .on_host = on_worker_threads(job_.host_stage(host), staging.slot(host, 0).base,
                                     staging.limits().bytes, chunks)};
    if (!conditions_.blocking) return run_ring_in_stream_order(ring, queue);
    run_ring_blocking(ring, queue);
    staging.mark_finished();
  }

  void run_between_streams(const Queue& source, const Queue& destination) {
    for (const Queue* const queue : {&source, &destination}) {
      if (!share_events(source.gpu, destination.gpu)) queue->gpu.gates.reserve();
      job_.upload_tables(*queue);
    }
    const int64_t expected = split_as_expected();
    const Staging staging{schedule_, expected, {&destination, &source}};
    run_ring_between_streams(
        fit(staging, expected), source,
        [&](int64_t chunk) { enqueue(Side::src, chunk, staging, source); }, destination,
        [&](int64_t chunk) { enqueue(Side::dst, chunk, staging, destination); });
  }

  [[nodiscard]] ChunkLimits expected_limits() const {
    return ChunkLimits::expected(schedule_, conditions_);
  }
  int64_t split_as_expected() { return job_.split(expected_limits()); }

  /// Splits the job again if its scratch is not as expected, and returns the number of chunks.
  int64_t fit(const Staging& staging, int64_t chunks) {
    ChunkLimits limits = staging.limits();
    limits.bytes = std::min(limits.bytes, schedule_.chunk_bytes);
    return limits == expected_limits() ? chunks : job_.split(limits);
  }

  struct GroupPlace {
    int64_t group = 0;
    int64_t offset = 0;  // Of the chunk in device scratch.
    bool is_last = false;
  };

  /// Must be called for the chunks in order. Without groups, each chunk counts as one.
  GroupPlace place_in_group(int64_t chunk) {
    if (schedule_.group_bytes == 0) return {chunk, 0, true};
    const int64_t end = next_.offset + job_.packed_bytes(chunk);
    next_.is_last = end == job_.group_bytes(next_.group);
    return std::exchange(
        next_, next_.is_last ? GroupPlace{next_.group + 1} : GroupPlace{next_.group, end});
  }

  /// Queues a chunk's stages on one side of the ring. Without a ring, all are on the source's.
  void enqueue(Side side, int64_t chunk, const Staging& staging, const Queue& queue) {
    const auto locate = [&](Storage storage) {
      switch (storage) {
        case Storage::src: return conditions_.src;
        case Storage::dst: return conditions_.dst;
        case Storage::ring: return staging.slot(side, chunk);
        case Storage::device_scratch: return staging.device_scratch(side);
        case Storage::temporary: break;
      }
      return Endpoint::on_device(temporary_);
    };
    // A group's kernel comes before its first chunk on the way down, and after its last on the way
    // up.
    const GroupPlace place = place_in_group(chunk);
    const bool runs_kernel = side == Side::src ? place.offset == 0 : place.is_last;
    Side beside = Side::src;
    for (std::size_t index = 0; index < schedule_.stages().size(); ++index) {
      const Stage& stage = schedule_.stages()[index];
      if (stage.from == Storage::ring) beside = Side::dst;
      if (beside != side) continue;
      if (stage.is_within_scratch()) {
        const auto in_group = [&](Storage storage) {
          return locate(storage).shifted(storage == Storage::device_scratch ? place.offset : 0);
        };
        move_packed_chunk({index, stage, chunk, in_group(stage.to), in_group(stage.from)}, side,
                          queue);
      } else if (runs_kernel) {
        job_.enqueue({index, stage, place.group, locate(stage.to), locate(stage.from)}, queue);
      }
    }
  }

  void move_packed_chunk(const StageCall& call, Side side, const Queue& queue) const {
    const int64_t bytes = job_.packed_bytes(call.chunk);
    const bool is_upload = side == Side::dst;
    if (call.stage.engine == Engine::dma) {
      return queue.copy_bytes(is_upload ? Direction::to_device : Direction::to_host, call.dst.base,
                              call.src.base, bytes);
    }
    const Placement placement = place_slot_transfer(placement_, side, call);
    Schedule transfer;
    plan_slot_transfer(bytes, placement.conditions, options_, transfer);
    enqueue_copy(transfer, placement, slot_options(options_), queue);
  }

  const Schedule& schedule_;
  Job& job_;
  const Placement& placement_;
  const Conditions& conditions_;
  const Options& options_;
  uintptr_t temporary_ = 0;
  GroupPlace next_;
};

}  // namespace

Placement place_slot_transfer(const Placement& both, Side side, const StageCall& call) {
  const bool is_upload = side == Side::dst;
  Gpu* const gpu = is_upload ? both.dst_gpu : both.src_gpu;
  return {.conditions = slot_conditions(both.conditions, side, is_upload ? call.dst : call.src,
                                        is_upload ? call.src : call.dst),
          .gpu = gpu,
          .dst_gpu = is_upload ? gpu : nullptr,
          .src_gpu = is_upload ? nullptr : gpu};
}

Waited enqueue_job(const Schedule& schedule, Job& job, const Placement& placement,
                   const Options& options, const Queue& queue) {
  return Executor{schedule, job, placement, options}.run(queue);
}

}  // namespace ndcopy::detail
