// Indices that must be moved, converted or sorted go in rounds, which bounds their scratch. Each
// round is one job for the executor. Where a copy has two stages, both get both sides' indices, and
// so skip the same positions.
#include "exec/jobs/indexed.hpp"

#include <algorithm>
#include <array>

#include "exec/executor.hpp"
#include "exec/trace.hpp"
#include "ndcopy/buffer.hpp"
#include "order/ordering.hpp"
#include "support/workers.hpp"

namespace ndcopy::detail {
namespace {

int64_t temporary_bytes(const IndexedCall& call) {
  return call.is_buffered ? call.copy.count() * packed_size_of(call.copy) : 0;
}

/// Calls `pass(copy, dst, src)` once, or twice if the call goes through a temporary array.
void for_each_pass(const IndexedCall& call, uintptr_t temporary,
                   FunctionRef<void(const Indexed&, const Endpoint&, const Endpoint&)> pass) {
  const Conditions& conditions = call.placement.conditions;
  if (!call.is_buffered) return pass(call.copy, conditions.dst, conditions.src);
  const IndexedStages stages = stages_of(call.copy, Side::dst);
  const Endpoint between{
      .memory = conditions.dst.memory, .base = temporary, .base_on_device = temporary};
  pass(stages.pack, between, conditions.src);
  pass(stages.unpack, conditions.dst, between);
}

void for_each_round(const IndexedCall& call, const Indexed& copy, int64_t max_positions,
                    FunctionRef<void(const Indexed&, IndexRound&)> work) {
  for (int64_t first = 0; first < copy.along.extent; first += max_positions) {
    const int64_t count = std::min(max_positions, copy.along.extent - first);
    IndexRound round{call.sources, first, count, call.placement.conditions.blocking,
                     slot_options(call.options)};
    work(copy.round(first, count), round);
  }
}

void run_on_threads(const Indexed& copy, HostIndices indices, uintptr_t dst, uintptr_t src,
                    const Conditions& conditions) {
  const int64_t bytes = copy.count() * copy.row.layout.dst_size;
  const int threads = threads_that_pay_now(
      useful_threads(conditions.machine->host, bytes, 0, conditions.threads), bytes);
  parallel_for(threads, threads, [&](int part) {
    run_indexed(copy, indices, reinterpret_cast<std::byte*>(dst),
                reinterpret_cast<const std::byte*>(src), part, threads);
  });
}

/// Gives kernels a place to record an index that is out of range. Only indices on a device need
/// one, as those on the host have been checked.
class ErrorRecords {
 public:
  ErrorRecords(const IndexedCall& call, const Queue& queue) : queue_(queue) {
    if (!call.has_device_indices()) return;
    watch_.emplace(queue.gpu.index_errors, queue.stream,
                   std::array{call.copy.dst.limit, call.copy.src.limit});
  }

  [[nodiscard]] IndexErrors::Record& on_host() const {
    return watch_.value().record();  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Returns 0 if no record is needed. A kernel that cannot reach the host's record, or whose
  /// errors another kernel will report, gets device memory.
  uintptr_t for_kernels_of(const Queue& queue) {
    if (!watch_) return 0;
    if (&queue.gpu == &queue_.gpu && queue.gpu.machine().maps_host_memory)
      return watch_->on_device();
    const auto [record, is_new] = on_device_.try_emplace(
        &queue.gpu, queue.gpu.scratch, ScratchPool::Request{Memory::device, bytes, bytes, true},
        queue.stream, queue.gpu.context.inspect(queue.stream));
    if (is_new) queue.store(record->second.on_device(), std::array{std::byte{0}}, bytes);
    return record->second.on_device();
  }

  /// Ends the lease of another device, whose stream may be a different one in the next round.
  void release(const Gpu* other) { on_device_.erase(other); }

  /// Queues the copy of the device's record to the host's, if the kernels have used one.
  void download() const {
    const auto record = on_device_.find(&queue_.gpu);
    if (record == on_device_.end()) return;
    queue_.copy_bytes(Direction::to_host, address_of(&on_host()), record->second.on_device(),
                      bytes);
  }

 private:
  static constexpr int64_t bytes = sizeof(IndexErrors::Record);

  const Queue& queue_;
  std::optional<IndexErrors::Watch> watch_;
  std::map<const Gpu*, ScratchPool::Lease> on_device_;
};

/// One round of an indexed copy that a device has a part in.
class IndexedJob : public Job {
 public:
  IndexedJob(const SharedIndexedCall& call, const Schedule& schedule, const Conditions& conditions,
             const Indexed& copy, IndexRound& round, ErrorRecords& records, const Queue& queue)
      : call_(call),
        schedule_(schedule),
        conditions_(conditions),
        copy_(copy),
        round_(round),
        records_(records),
        order_(is_packed() ? conditions.host_side() : Side::dst),
        host_indices_(schedule.uses(Engine::host_threads) ? round.on_host(queue) : HostIndices{}) {}

  void upload_tables(const Queue& queue) override {
    round_.on_device(queue);
    records_.for_kernels_of(queue);
  }

  int64_t split(const ChunkLimits& limits) override {
    chunks_ = std::make_shared<const IndexedChunks>(
        copy_, order_, is_packed() ? limits.bytes / packed_size_of(copy_) : max_launch_elements);
    for (const Stage& stage : schedule_.stages()) {
      if (stage.engine != Engine::kernel) continue;
      const ChunkSteps::Moving moving{.dst = stage.to == Storage::dst,
                                      .src = stage.from == Storage::src};
      const uintptr_t dst = moving.dst ? conditions_.dst.base_on_device : planned_scratch;
      const uintptr_t src = moving.src ? conditions_.src.base_on_device : planned_scratch;
      const Machine& machine = moving.dst && conditions_.no_peer_access ? *conditions_.dst_machine
                                                                        : *conditions_.machine;
      const Repeats repeats = moving.dst && copy_.dst.steers ? call_->repeats : Repeats::none;
      steps_[moving.dst ? 0 : 1].emplace(
          chunks_->layouts(), moving, [&](int64_t chunk, Step& step) {
            plan_indexed_kernel(part_of(stage, chunk), machine.gpu, dst, src,
                                step.emplace<KernelStep>(dst, src).launch, repeats);
          });
    }
    return chunks_->size();
  }

  [[nodiscard]] int64_t packed_bytes(int64_t chunk) const override {
    return chunks_->layouts()[chunk].count() * packed_size_of(copy_);
  }

  void enqueue(const StageCall& call, const Queue& queue) override {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): each kernel stage has been planned
    const auto found = steps_[static_cast<std::size_t>(call.array_side())].value()[call.chunk];
    KernelLaunch kernel = std::get<KernelStep>(found.step)
                              .moved_to(call.dst.base_on_device + found.dst_shift,
                                        call.src.base_on_device + found.src_shift);
    const auto launch = [&](uintptr_t keys) {
      const auto [to, from] = round_.on_device(queue);
      set_operands({.dst_indices = to,
                    .src_indices = from,
                    .first_position = chunks_->first_position(call.chunk),
                    .error_record = records_.for_kernels_of(queue),
                    .keys = keys},
                   kernel.params.indexed);
      if (keys != 0) {
        for_each_sort_launch(kernel.params.indexed, queue.gpu.machine(),
                             [&](const KernelLaunch& sort) { queue.launch(sort); });
      }
      queue.with_default_sms(call.stage.max_sms).launch(kernel);
    };
    if (!kernel.params.indexed.in_order) return launch(0);
    with_temporary(queue, kernel.params.indexed.positions.divisor * int64_t{sizeof(U64)}, launch);
  }

  [[nodiscard]] HostStage host_stage(Side side) const override {
    auto* const array = reinterpret_cast<std::byte*>(conditions_.endpoint(side).base);
    const int threads = useful_threads(conditions_.machine->host, packed_bytes(0),
                                       packed_bytes(0) * chunks_->size(), schedule_.threads);
    // The call is captured to keep the host's indices alive.
    const auto prepare = [call = call_, chunks = chunks_, indices = host_indices_, side, array,
                          threads](int64_t chunk, std::byte* slot) {
      const IndexedStages stages = stages_of((*chunks)[chunk], side);
      return HostTask{threads, [=, part = side == Side::src ? stages.pack : stages.unpack](
                                   int share, int shares) {
                        run_indexed(part, indices, side == Side::dst ? array : slot,
                                    side == Side::src ? array : slot, share, shares);
                      }};
    };
    return {.prepare = prepare, .in_order = side == Side::dst && copy_.dst.steers};
  }

 private:
  [[nodiscard]] bool is_packed() const { return schedule_.slots > 0; }

  [[nodiscard]] Indexed part_of(const Stage& stage, int64_t chunk) const {
    if (!is_packed()) return (*chunks_)[chunk];
    const IndexedStages stages = stages_of((*chunks_)[chunk], order_);
    return stage.to == Storage::dst ? stages.unpack : stages.pack;
  }

  const SharedIndexedCall& call_;
  const Schedule& schedule_;
  const Conditions& conditions_;
  const Indexed& copy_;
  IndexRound& round_;
  ErrorRecords& records_;
  Side order_;  // Chunks follow the order of this side's memory.
  HostIndices host_indices_;
  std::shared_ptr<const IndexedChunks> chunks_;
  /// Holds the kernels beside each side, by `Side`. One that does it all counts for the
  /// destination.
  std::array<std::optional<ChunkSteps>, 2> steps_;
};

/// Queues a copy whose one kernel needs no scratch. Like a plain copy of one stage, it has no job.
void enqueue_one_launch(const IndexedCall& call, ErrorRecords& records, const Queue& queue) {
  const Conditions& conditions = call.placement.conditions;
  KernelLaunch kernel;
  plan_indexed_kernel(call.copy, conditions.machine->gpu, conditions.dst.base_on_device,
                      conditions.src.base_on_device, kernel, call.repeats, call.pairs);
  IndexRound round{call.sources, 0, call.copy.along.extent, conditions.blocking,
                   slot_options(call.options)};
  const auto [to, from] = round.on_device(queue);
  set_operands({.dst_indices = to,
                .src_indices = from,
                .first_position = 0,
                .error_record = records.for_kernels_of(queue)},
               kernel.params.indexed);
  queue.with_default_sms(call.schedule().stages()[0].max_sms).launch(kernel);
}

void enqueue_with_kernels(const SharedIndexedCall& call, const Queue& queue) {
  ErrorRecords records{*call, queue};
  if (call->fits_one_launch(call->pairs.count)) {
    enqueue_one_launch(*call, records, queue);
    return records.download();
  }
  const bool is_one_round = call->reads_indices_in_place();
  const auto enqueue_pass = [&](const Indexed& copy, const Endpoint& dst, const Endpoint& src) {
    Placement placement = call->placement;
    placement.conditions.dst = dst;
    placement.conditions.src = src;
    const auto enqueue_round = [&](const Indexed& part, IndexRound& round) {
      const Schedule schedule = call->schedule(part.count() * packed_size_of(part));
      IndexedJob job{call, schedule, placement.conditions, part, round, records, queue};
      enqueue_job(schedule, job, placement, call->options, queue);
      records.release(placement.far_gpu());
    };
    for_each_round(*call, copy, is_one_round ? copy.along.extent : max_round_positions,
                   enqueue_round);
  };
  const auto enqueue_passes = [&](uintptr_t temporary) {
    for_each_pass(*call, temporary, enqueue_pass);
  };
  call->is_buffered ? with_temporary(queue, temporary_bytes(*call), enqueue_passes)
                    : enqueue_passes(0);
  records.download();
}

void note_bad_indices(const Indexed& copy, HostIndices indices, IndexErrors::Record& record) {
  for (const Side side : {Side::dst, Side::src}) {
    const int64_t* const values = side == Side::dst ? indices.dst : indices.src;
    for (int64_t i = 0; values != nullptr && i < copy.along.extent; ++i) {
      if (copy.lookup(side).refuses(values[i])) {
        record[static_cast<std::size_t>(side)] = values[i];
      }
    }
  }
}

/// Both arrays are on the host, and each round waits for its indices to come from the device.
void enqueue_on_host(const SharedIndexedCall& call, const Queue& queue) {
  const ErrorRecords records{*call, queue};
  const auto temporary = std::make_shared<Buffer<std::byte>>(
      Device{}, static_cast<std::size_t>(temporary_bytes(*call)));
  const auto enqueue_pass = [&](const Indexed& copy, const Endpoint& dst, const Endpoint& src) {
    for_each_round(*call, copy, max_round_positions, [&](const Indexed& part, IndexRound& round) {
      do_on_host(queue, call->placement.conditions.blocking,
                 [call, temporary, part, indices = round.on_host(queue), to = dst.base,
                  from = src.base, record = &records.on_host()] {
                   note_bad_indices(part, indices, *record);
                   run_on_threads(part, indices, to, from, call->placement.conditions);
                 });
    });
  };
  for_each_pass(*call, address_of(temporary->data()), enqueue_pass);
}

}  // namespace

void run_on_host_alone(const IndexedCall& call) {
  Buffer<std::byte> temporary{Device{}, static_cast<std::size_t>(temporary_bytes(call))};
  for_each_pass(call, address_of(temporary.data()),
                [&](const Indexed& copy, const Endpoint& dst, const Endpoint& src) {
                  run_on_threads(copy, {call.sources[0].values(), call.sources[1].values()},
                                 dst.base, src.base, call.placement.conditions);
                });
}

void enqueue_indexed_call(const SharedIndexedCall& call, const Queue& queue) {
  call->placement.conditions.where() == Where::host ? enqueue_on_host(call, queue)
                                                    : enqueue_with_kernels(call, queue);
}

void run_indexed_call(const SharedIndexedCall& call) {
  const Placement& placement = call->placement;
  const Trace trace{"indexed", placement, [&] {
                      return fmt::format("{}; {} indices; {}", sides_of(placement),
                                         call->copy.along.extent, describe(call->copy.row.layout));
                    }};
  if (call->is_on_host_alone()) {
    return order_host_work(placement, call->options.timer, [call] { run_on_host_alone(*call); });
  }
  order_gpu_work(placement, {}, call->options.timer,
                 [&](const Queue& queue) { enqueue_indexed_call(call, queue); });
}

}  // namespace ndcopy::detail
