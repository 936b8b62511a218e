// Runs a batch: first all that host threads do alone, then each group as one job for the executor,
// and last the entries that run as plain or scaled copies.
#include "exec/jobs/batch.hpp"

#include <algorithm>
#include <optional>

#include "device/temporary.hpp"
#include "exec/executor.hpp"
#include "exec/jobs/copy.hpp"
#include "exec/trace.hpp"
#include "host/lists.hpp"
#include "order/fence.hpp"
#include "order/ordering.hpp"
#include "plan/select.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

using Group = BatchState::Group;
using Alone = BatchState::Alone;
using SharedState = std::shared_ptr<const BatchState>;

bool has_host_work(const BatchState& state) {
  const auto is_on_host = [](const auto& part) { return part.placement.gpu == nullptr; };
  return std::ranges::any_of(state.groups, is_on_host) ||
         std::ranges::any_of(state.alone, is_on_host) ||
         std::ranges::any_of(state.scaled, is_on_host);
}

void do_host_work(const BatchState& state) {
  for (const auto& [placement, work] : state.groups) {
    if (placement.gpu != nullptr) continue;
    const EntryList& pieces = work.pieces;
    const int threads = useful_threads(placement.conditions.machine->host, pieces.bytes(), 0,
                                       work.schedule(true).threads);
    const int parts = threads == 1 ? 1 : threads * parts_per_thread;
    parallel_for(parts, threads_that_pay_now(threads, pieces.bytes()),
                 [&, &plans = work.host_plans](int part) {
                   run_entries(state.shapes, plans,
                               pieces.share(0, pieces.entries().size(), part, parts), 0, 0,
                               pieces.bytes());
                 });
  }
  for (const Alone& entry : state.alone) {
    if (entry.placement.gpu != nullptr) continue;
    const Conditions& conditions = entry.placement.conditions;
    std::unique_ptr<KeptSchedule> spare;
    copy_on_host(entry.schedules.get({entry.problem, conditions, state.options}, spare),
                 conditions.dst.base, conditions.src.base);
  }
}

/// Keeps a device's table on it for the work that one queue gets while this object lives.
class TableInUse {
 public:
  TableInUse(const BatchState& state, const Queue& queue, bool blocking)
      : table_(state.tables.at(&queue.gpu)), stream_(queue.stream), blocking_(blocking) {
    if (table_.resident || table_.contents.fits_arguments(queue.gpu.machine())) return;
    upload_.emplace(queue, table_.contents.bytes(),
                    [&](std::byte* out) { table_.contents.write(out); });
  }
  TableInUse(const TableInUse&) = delete;
  TableInUse& operator=(const TableInUse&) = delete;
  ~TableInUse() {
    if (table_.resident && !blocking_) table_.resident->note_use(stream_);
  }

  BatchParams& describe_launch(const TaskRange& range, KernelLaunch& launch) const {
    const uintptr_t uploaded = upload_ ? upload_->on_device() : 0;
    return table_.contents.describe_launch(
        range, table_.resident ? table_.resident->on_device() : uploaded, launch);
  }

 private:
  const BatchState::Table& table_;
  StreamHandle stream_;
  bool blocking_;
  std::optional<Upload> upload_;
};

/// One group of a batch that a device has a part in.
class GroupJob : public Job {
 public:
  /// All groups share `own_table`, which is that of the caller's queue.
  GroupJob(const SharedState& state, const Group& group, bool blocking, const Queue& caller,
           std::optional<TableInUse>& own_table)
      : state_(state), group_(group), blocking_(blocking), caller_(caller), own_table_(own_table) {}

  void upload_tables(const Queue& queue) override { table_on(queue); }

  int64_t split(const ChunkLimits& limits) override {
    return group_.work.schedule(blocking_).slots == 0
               ? 1
               : chunks_.emplace(group_.work, limits.bytes).size();
  }

  [[nodiscard]] int64_t packed_bytes(int64_t chunk) const override { return chunks().bytes(chunk); }

  void enqueue(const StageCall& call, const Queue& queue) override {
    const TaskList& tasks = group_.work.tasks_of(call.array_side());
    const Queue runner = queue.with_default_sms(call.stage.max_sms);
    if (!chunks_) {
      for (const TaskRange& range : tasks.ranges) {
        KernelLaunch launch;
        table_on(queue).describe_launch(range, launch);
        runner.launch(launch);
      }
      return;
    }
    const auto launch_on_scratch = [&](const TaskRange& range) {
      KernelLaunch launch;
      BatchParams& p = table_on(queue).describe_launch(range, launch);
      const bool packs = call.array_side() == Side::src;
      (packs ? p.dst : p.src) = (packs ? call.dst : call.src).base_on_device;
      (packs ? p.dst_origin : p.src_origin) = static_cast<U64>(chunks().origin(call.chunk));
      runner.launch(launch);
    };
    tasks.for_each_range(chunks().first(call.chunk), chunks().first(call.chunk + 1),
                         launch_on_scratch);
  }

  [[nodiscard]] HostStage host_stage(Side side) const override {
    const int threads = chunks().useful_threads(group_.placement.conditions.machine->host,
                                                group_.work.schedule(blocking_).threads);
    return {[state = state_, &work = group_.work, cuts = chunks(), side, threads](int64_t chunk,
                                                                                  std::byte* slot) {
      const uintptr_t shift = address_of(slot) - cuts.origin(chunk);
      const auto run = [&shapes = state->shapes, &work, side, shift, first = cuts.first(chunk),
                        last = cuts.first(chunk + 1)](int part, int parts) {
        run_entries(shapes, work.host_plans, work.pieces.share(first, last, part, parts),
                    side == Side::src ? shift : 0, side == Side::dst ? shift : 0,
                    work.pieces.bytes());
      };
      return HostTask{threads, run};
    }};
  }

 private:
  [[nodiscard]] const GroupChunks& chunks() const {
    return chunks_.value();  // NOLINT(bugprone-unchecked-optional-access): the group is packed
  }

  const TableInUse& table_on(const Queue& queue) {
    if (&queue.gpu != &caller_.gpu || queue.stream != caller_.stream) {
      return other_tables_.try_emplace(&queue.gpu, *state_, queue, blocking_).first->second;
    }
    return own_table_ ? *own_table_ : own_table_.emplace(*state_, queue, blocking_);
  }

  const SharedState& state_;
  const Group& group_;
  bool blocking_;
  const Queue& caller_;
  std::optional<TableInUse>& own_table_;
  std::map<const Gpu*, TableInUse> other_tables_;
  std::optional<GroupChunks> chunks_;
};

void enqueue_device_work(const SharedState& state, const Conditions& call, const Queue& caller) {
  std::optional<TableInUse> own_table;
  for (const Group& group : state->groups) {
    const Placement placement = group.placement.as_in(call);
    if (placement.gpu == nullptr) continue;
    const bool is_here = placement.dst_gpu == &caller.gpu || placement.src_gpu == &caller.gpu;
    on_other_device(
        is_here ? caller.gpu : *placement.gpu, caller, call.blocking, [&](const Queue& queue) {
          GroupJob job{state, group, call.blocking, caller, own_table};
          enqueue_job(group.work.schedule(call.blocking), job, placement, state->options, queue);
        });
  }
  for (const Alone& entry : state->alone) {
    const Placement placement = entry.placement.as_in(call);
    if (placement.gpu == nullptr) continue;
    std::unique_ptr<KeptSchedule> spare;
    const Schedule& schedule =
        entry.schedules.get({entry.problem, placement.conditions, state->options}, spare);
    on_other_device(*placement.gpu, caller, call.blocking, [&](const Queue& queue) {
      enqueue_copy(schedule, placement, state->options, queue);
    });
  }
}

void require_all_capturable(const BatchState& state, const Conditions& call) {
  for (const Group& group : state.groups) require_capturable(group.work.schedule(false));
  for (const Alone& entry : state.alone) {
    std::unique_ptr<KeptSchedule> spare;
    entry.schedules.get({entry.problem, entry.placement.as_in(call).conditions, state.options},
                        spare);
  }
}

}  // namespace

void run_batch(const SharedState& state, Ordering ordering) {
  const Placement placement = place_among(state->gpus, ordering, state->options);
  const Conditions& call = placement.conditions;
  if (state->is_idle()) return run_nothing(placement, state->options);
  if (call.capturing) require_all_capturable(*state, call);
  const Trace trace{Route::batched, placement, [&] { return state->explain().layout; }};
  await_single_numbers(state->coefficients, placement, state->gpus);
  const std::vector<SharedScaledCall> scaled = state->scaled_calls(call);
  const auto on_host = [state, scaled] {
    do_host_work(*state);
    for (const SharedScaledCall& entry : scaled) {
      if (entry->placement.gpu == nullptr) run_scaled_call_on_host(*entry);
    }
  };
  if (state->gpus.empty()) return order_host_work(placement, state->options.timer, on_host);

  order_gpu_work(placement, state->gpus, state->options.timer, [&](const Queue& queue) {
    if (has_host_work(*state)) do_on_host(queue, call.blocking, on_host);
    enqueue_device_work(state, call, queue);
    for (const SharedScaledCall& entry : scaled) {
      if (entry->placement.gpu == nullptr) continue;
      on_other_device(*entry->placement.gpu, queue, call.blocking,
                      [&](const Queue& own) { enqueue_scaled_call(entry, own); });
    }
  });
}

}  // namespace ndcopy::detail
