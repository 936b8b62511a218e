#include "plan/gpu/batch_table.hpp"

#include <algorithm>
#include <cstring>

#include "plan/gpu/kernel_plan.hpp"
#include "support/fail.hpp"

namespace ndcopy::detail {
namespace {

/// A warp does one round of loads, until there would be more than this many warps: some tens for
/// each that a large GPU holds, which leaves little of it idle at the end.
constexpr int64_t usual_max_warps = int64_t{1} << 18;
constexpr int64_t dense_round_units = int64_t{task_threads} * dense_loads_per_thread;
constexpr int64_t strided_round_units = int64_t{task_threads} * loads_per_thread;
/// A round of narrow units has so few bytes that fetching its task costs more than its copy. Past
/// this many warps, which give each SM of a large GPU 16, each takes as much as of a dense task.
constexpr int64_t max_short_warps = 2048;
/// All tasks of a launch get the warps of the largest, but at most this many times the mean.
constexpr int64_t max_warps_over_mean = 4;
constexpr int64_t max_task_units = int64_t{1} << 24;

}  // namespace

void TaskList::for_each_range(std::size_t first, std::size_t last,
                              FunctionRef<void(const TaskRange&)> launch) const {
  const std::size_t begin = first_tasks[first];
  const std::size_t end = first_tasks[last];
  for (auto next = std::ranges::upper_bound(ranges, begin, {}, &TaskRange::end);
       next != ranges.end() && next->first < end; ++next) {
    launch({std::max(next->first, begin), std::min(next->end, end), next->is_move, next->buffers,
            next->warps_per_task});
  }
}

BatchTable::BatchTable(int64_t total_bytes, int64_t entries)
    : min_warp_bytes_(
          std::max(total_bytes / usual_max_warps,
                   std::min(total_bytes / max_short_warps, dense_round_units * vector_bytes))),
      min_task_bytes_(std::max(min_warp_bytes_, ceil_div(total_bytes, entries))) {
  tasks_.reserve(static_cast<std::size_t>(entries));
}

U32 BatchTable::describe(const Layout& units, const ElementOp& op) {
  WalkAxis axes[max_launch_axes] = {};
  const BatchShape shape{describe_walk(units.axes(), axes), static_cast<U32>(units.dst_size), op};
  const std::size_t first = words_.size();
  const std::size_t axis_bytes = shape.rank * sizeof(WalkAxis);
  words_.resize(first + (sizeof(shape) + axis_bytes) / sizeof(U64));
  std::memcpy(&words_[first], &shape, sizeof(shape));
  std::memcpy(&words_[first + sizeof(shape) / sizeof(U64)], axes, axis_bytes);
  return static_cast<U32>(first);
}

const BatchTable::TaskShape& BatchTable::task_shape_of(const Shapes& shapes, const Entry& entry,
                                                       Side order) {
  const auto key_for = [&](int64_t width) {
    return uint64_t{entry.shape} << 8 | static_cast<uint64_t>(width) << 1 |
           static_cast<uint64_t>(order);
  };
  const uint64_t key = key_for(alignment_of(entry.dst | entry.src, vector_bytes));
  if (key == last_key_) return last_;

  const Problem problem = shapes[entry.shape];
  const bool is_move = problem.op.is_move();
  const int64_t width = is_move ? move_width(problem.layout, entry.dst, entry.src) : 1;
  Layout units = widened(problem.layout, width);
  simplify(units, order);
  const bool dense = width == vector_bytes && units.outer_axes().empty();
  U32 shape = BatchTask::dense;
  if (!dense) {
    const auto [known, is_new] = known_.try_emplace(key_for(width));
    if (is_new) known->second = describe(units, problem.op);
    shape = known->second;
  }
  const auto units_in = [&](int64_t bytes, int64_t multiple) {
    return round_up(std::clamp<int64_t>(ceil_div(bytes, units.dst_size), 1, max_task_units),
                    multiple);
  };
  const int64_t per_warp =
      units_in(min_warp_bytes_, dense ? dense_round_units : strided_round_units);
  const int64_t per_task = units_in(min_task_bytes_, per_warp);
  last_key_ = key;
  return last_ = {.dst_offset = units.dst_offset,
                  .src_offset = units.src_offset,
                  .units = units.count(),
                  .units_per_task = per_task,
                  .warps = ceil_div(units.count(), per_warp),
                  .warps_per_task = ceil_div(std::min(units.count(), per_task), per_warp),
                  .shape = shape,
                  .is_move = is_move};
}

void BatchTable::add(const Shapes& shapes, const Entry& entry, Buffers buffers, Side order,
                     TaskList& list) {
  const TaskShape& how = task_shape_of(shapes, entry, order);
  const bool dense = how.shape == BatchTask::dense;
  list.all_dense = list.all_dense && dense;
  if (list.first_tasks.empty()) list.first_tasks.push_back(tasks_.size());
  if (list.ranges.empty() || list.ranges.back().is_move != how.is_move ||
      list.ranges.back().buffers != buffers) {
    list.ranges.push_back({tasks_.size(), tasks_.size(), how.is_move, buffers});
    range_warps_ = most_task_warps_ = 0;
  }
  for (int64_t first = 0; first < how.units; first += how.units_per_task) {
    const int64_t skipped = dense ? first * vector_bytes : 0;
    // The task is made in place, as copying a fresh one stalls on the stores that made it.
    BatchTask& task = tasks_.emplace_back();
    task.dst = entry.dst + how.dst_offset + skipped;
    task.src = entry.src + how.src_offset + skipped;
    task.first = static_cast<U32>(dense ? 0 : first);
    task.count = static_cast<U32>(std::min(how.units_per_task, how.units - first));
    task.shape = how.shape;
  }
  if (tasks_.size() > max_launch_elements / task_threads || words_.size() > max_launch_elements) {
    fail(ErrorCode::overflow, "the batch needs a table of more than {} B; split it", bytes());
  }
  TaskRange& range = list.ranges.back();
  range.end = tasks_.size();
  range_warps_ += how.warps;
  most_task_warps_ = std::max(most_task_warps_, how.warps_per_task);
  const auto tasks = static_cast<int64_t>(range.end - range.first);
  range.warps_per_task =
      static_cast<U32>(most_task_warps_ * tasks <= max_warps_over_mean * range_warps_
                           ? most_task_warps_
                           : max_warps_over_mean * range_warps_ / tasks);
  list.first_tasks.push_back(tasks_.size());
}

void BatchTable::write(std::byte* out) const {
  std::ranges::copy(std::as_bytes(std::span{words_}),
                    std::ranges::copy(std::as_bytes(std::span{tasks_}), out).out);
}

BatchParams& BatchTable::describe_launch(const TaskRange& range, uintptr_t address,
                                         KernelLaunch& launch) const {
  const auto count = static_cast<U32>(range.end - range.first) * range.warps_per_task;
  launch.blocks = static_cast<U32>(ceil_div(count, block_threads / task_threads));
  launch.shared_bytes = 0;
  const BatchParams params{.dst = range.buffers.dst,
                           .src = range.buffers.src,
                           .dst_origin = range.buffers.dst,
                           .src_origin = range.buffers.src,
                           .tasks = address + range.first * sizeof(BatchTask),
                           .shapes = address + task_bytes(),
                           .count = count,
                           .warps_per_task = Divider::of(range.warps_per_task)};
  if (address != 0) {
    launch.id = {range.is_move ? Family::batch_moves : Family::batch_generic, OpId::generic};
    return launch.params.batch = params;
  }
  launch.id = {range.is_move ? Family::small_batch_moves : Family::small_batch_generic,
               OpId::generic};
  write(reinterpret_cast<std::byte*>(launch.params.small_batch.table));
  return launch.params.small_batch.batch = params;
}

}  // namespace ndcopy::detail
