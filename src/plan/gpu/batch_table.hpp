// Builds the table of tasks that a device's batch kernels work through. A task has about the size
// of the batch's mean entry, and is shared by as many warps as that size needs.
#pragma once

#include <unordered_map>

#include "kernels/params.hpp"
#include "layout/entries.hpp"
#include "plan/machine.hpp"
#include "support/function_ref.hpp"

namespace ndcopy::detail {

/// Where buffers are not pointers, a launch reaches only one on each side. These are addresses
/// within them, and otherwise 0.
struct Buffers {
  uintptr_t dst = 0;
  uintptr_t src = 0;

  friend auto operator<=>(const Buffers&, const Buffers&) = default;
};

/// Consecutive tasks that one launch can do.
struct TaskRange {
  std::size_t first;
  std::size_t end;
  bool is_move;
  Buffers buffers;
  U32 warps_per_task = 1;
};

/// Where some entries are in a table.
struct TaskList {
  std::vector<TaskRange> ranges;
  std::vector<std::size_t> first_tasks;  // Of each entry, and then the end.
  bool all_dense = true;                 // Whether every task is one run of aligned vectors.

  /// Calls `launch` with the ranges of the entries [first, last), cut to them.
  void for_each_range(std::size_t first, std::size_t last,
                      FunctionRef<void(const TaskRange&)> launch) const;
};

/// All that one device's kernels need to know of a batch.
class BatchTable {
 public:
  /// Takes the size of the whole batch, which has at least one entry.
  BatchTable(int64_t total_bytes, int64_t entries);

  /// Appends an entry to the list that was appended to last, or to a new one. A warp's threads will
  /// follow the memory of `order`.
  void add(const Shapes& shapes, const Entry& entry, Buffers buffers, Side order, TaskList& list);

  [[nodiscard]] int64_t bytes() const { return task_bytes() + std::ssize(words_) * 8; }
  void write(std::byte* out) const;

  /// Whether each launch can bring the table along in its arguments.
  [[nodiscard]] bool fits_arguments(const Machine& machine) const {
    return machine.runs_cpp_kernels && bytes() <= int64_t{sizeof(SmallBatchParams::table)};
  }

  /// Describes the launch for the table at `address`, or for one in the arguments if that is 0.
  /// Returns its parameters, in which the caller may give one side a new address and origin.
  BatchParams& describe_launch(const TaskRange& range, uintptr_t address,
                               KernelLaunch& launch) const;

 private:
  [[nodiscard]] int64_t task_bytes() const {
    return std::ssize(tasks_) * static_cast<int64_t>(sizeof(BatchTask));
  }

  /// How the entries of one shape become tasks.
  struct TaskShape {
    int64_t dst_offset;
    int64_t src_offset;
    int64_t units;
    int64_t units_per_task;
    int64_t warps;  // The number that one entry can use.
    int64_t warps_per_task;
    U32 shape;  // As in `BatchTask`.
    bool is_move;
  };

  const TaskShape& task_shape_of(const Shapes& shapes, const Entry& entry, Side order);
  U32 describe(const Layout& units, const ElementOp& op);

  int64_t min_warp_bytes_;
  int64_t min_task_bytes_;
  /// The warps that the tasks of the latest range could use: all of them, and the largest.
  int64_t range_warps_ = 0;
  int64_t most_task_warps_ = 0;
  std::vector<BatchTask> tasks_;
  std::vector<U64> words_;                   // Of the shapes.
  std::unordered_map<uint64_t, U32> known_;  // By shape, width and order.
  /// Consecutive entries mostly have one shape, alignment and order, so the last is kept.
  uint64_t last_key_ = UINT64_MAX;
  TaskShape last_{};
};

}  // namespace ndcopy::detail
