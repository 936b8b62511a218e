#include "plan/packing.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plan/select.hpp"

namespace ndcopy::detail {
namespace {

/// Plans the stages of one schedule that touch an array.
struct StagePlanner {
  void plan(const Stage& stage, const Layout& chunk, Step& step) const {
    const Side side = stage.from == Storage::src ? Side::src : Side::dst;
    const PackedChunk packed = packing.pack(chunk);
    const Problem& problem = side == packing.host_side() ? packed.host : packed.device;
    const Endpoint& array = conditions.endpoint(side);
    const Machine& machine = *conditions.machine;
    switch (stage.engine) {
      case Engine::host_threads:
        step.emplace<HostStep>(problem, machine.host,
                               HostOptions{.dst = side == Side::dst ? array.base : planned_scratch,
                                           .threads = schedule.threads,
                                           .job_bytes = packing.written_bytes(),
                                           .ring = other(side),
                                           .demotes_ring = demotes_ring(problem)});
        return;
      case Engine::dma:
        step.emplace<DmaStep>(packing.is_upload() ? Direction::to_device : Direction::to_host,
                              problem.layout, machine);
        return;
      case Engine::kernel:
        plan_kernel_step(problem, machine,
                         {.dst = side == Side::dst ? array.base_on_device : planned_scratch,
                          .src = side == Side::src ? array.base_on_device : planned_scratch,
                          .crosses_link = stage.from == Storage::ring || stage.to == Storage::ring},
                         step);
        return;
      case Engine::transfer: step = plan_transfer(problem, side); return;
    }
  }

  [[nodiscard]] bool demotes_ring(const Problem& on_host) const {
    const Machine& machine = *conditions.machine;
    const LinkModel& link = machine.link;
    if (!machine.host.demotes_lines || schedule.threads < link.min_demoting_threads) return false;
    const int64_t bytes = packing.packed_bytes();
    if (!packing.is_upload())
      return bytes >= link.min_demoted_download_bytes && bytes <= link.max_demoted_download_bytes;
    return bytes >= link.min_demoted_upload_bytes && on_host.op.is_move() &&
           on_host.layout.row_length() >= machine.host.min_row_bytes / 2;
  }

  [[nodiscard]] TransferStep plan_transfer(const Problem& problem, Side side) const {
    const Endpoint slot = limits.planned_slot(side);
    auto transfer = std::make_shared<Schedule>();
    plan_copy({problem, slot_conditions(conditions, side, conditions.endpoint(side), slot),
               slot_options(options)},
              *transfer);
    return transfer;
  }

  const Schedule& schedule;
  const Packing& packing;
  const ChunkLimits& limits;
  const Conditions& conditions;
  const Options& options;
};

}  // namespace

Packing::Packing(const Problem& problem, Side host_side, bool host_may_convert)
    : host_side_(host_side),
      layout_(problem.layout),
      op_(problem.op),
      host_converts_(host_may_convert && converts_on(host_side, problem)),
      keeps_broadcast_(is_upload()) {
  simplify(layout_, host_side);
}

Packing Packing::arranged_on_host(const Problem& upload) {
  Packing packing{upload, Side::src, true};
  packing.layout_ = upload.layout;
  packing.host_converts_ = true;
  packing.keeps_broadcast_ = false;
  return packing;
}

PackedChunk Packing::pack(const Layout& chunk) const {
  const Side device_side = other(host_side_);
  Layout host = chunk;
  Layout device = chunk;
  host.size(device_side) = device.size(host_side_) = element_bytes();
  const int64_t bytes = make_dense(host, device_side, keeps_broadcast_);
  make_dense(device, host_side_, keeps_broadcast_);
  // What the source repeats crosses the link once.
  for (Axis& a : host.axes()) {
    if (a.dst == 0) a.extent = 1;
  }
  return {step_of(host, op_, host_converts_), step_of(device, op_, !host_converts_), bytes};
}

bool converts_on(Side side, const Problem& problem) {
  if (problem.op.reads_dst()) return side == Side::dst;
  return problem.layout.size(other(side)) < problem.layout.size(side);
}

std::shared_ptr<const StageSteps> plan_chunks(const Schedule& schedule, const Packing& packing,
                                              const ChunkLimits& limits,
                                              const Conditions& conditions,
                                              const Options& options) {
  auto steps = std::make_shared<StageSteps>();
  steps->packing = packing;
  const Chunks& chunks = steps->chunks.emplace(packing.chunks(limits.bytes));
  if (limits.group_bytes > 0) steps->groups = packing.groups(chunks, limits.group_bytes);
  const StagePlanner planner{schedule, packing, limits, conditions, options};
  steps->by_stage.reserve(schedule.stages().size());
  for (const Stage& stage : schedule.stages()) {
    std::optional<ChunkSteps>& own = steps->by_stage.emplace_back();
    if (stage.is_within_scratch()) continue;
    const Chunks& cuts = steps->groups && stage.engine == Engine::kernel ? *steps->groups : chunks;
    own.emplace(
        cuts,
        ChunkSteps::Moving{.dst = stage.to == Storage::dst, .src = stage.from == Storage::src},
        [&](int64_t index, Step& step) { planner.plan(stage, cuts[index], step); });
  }
  steps->direct_chunks = schedule.direct_chunks;
  if (schedule.direct_chunks > 0) {
    steps->direct.emplace(chunks, ChunkSteps::Moving{}, [&](int64_t index, Step& step) {
      Layout chunk = chunks[index];
      simplify(chunk);
      step.emplace<DmaStep>(packing.is_upload() ? Direction::to_device : Direction::to_host, chunk,
                            *conditions.machine);
    });
  }
  return steps;
}

void add_chunks(const Packing& packing, int64_t max_chunk_bytes, const Conditions& conditions,
                const Options& options, Schedule& schedule) {
  schedule.chunk_bytes = packing.bytes_of(packing.chunks(max_chunk_bytes)[0]);
  ChunkLimits limits = ChunkLimits::expected(schedule, conditions);
  limits.bytes = max_chunk_bytes;
  schedule.steps = plan_chunks(schedule, packing, limits, conditions, options);
}

int64_t slot_bytes_for(int64_t packed_bytes, const Conditions& conditions, const Options& options) {
  if (options.chunk_bytes > 0) return std::min(options.chunk_bytes, max_scratch_bytes / ring_slots);
  const LinkModel& link = conditions.machine->link;
  if (packed_bytes <= link.max_single_chunk_bytes) return link.max_single_chunk_bytes;
  const int64_t balance =
      conditions.host_side() == Side::src ? link.upload_balance_bytes : link.download_balance_bytes;
  const double mean = std::sqrt(static_cast<double>(packed_bytes) * static_cast<double>(balance));
  return std::min(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(mean))),
                  link.packed_chunk_bytes);
}

int64_t device_chunk_bytes(const LinkModel& link, const Options& options) {
  return std::min(options.chunk_bytes > 0 ? options.chunk_bytes : link.staged_chunk_bytes,
                  max_scratch_bytes);
}

int packing_threads(const Conditions& conditions, const Options& options) {
  const int available = conditions.threads;
  if (options.threads > 0) return available;
  // In stream order the caller is not one of the threads, and keeps a core busy while it waits.
  return std::min(conditions.blocking || available <= 2 ? available : available - 1,
                  conditions.machine->link.max_packing_threads);
}

int64_t usual_scratch_bytes(Memory memory, const LinkModel& link) {
  return memory == Memory::pinned ? ring_slots * link.packed_chunk_bytes : link.staged_chunk_bytes;
}

void plan_slot_transfer(int64_t bytes, const Conditions& slot_conditions, const Options& options,
                        Schedule& schedule) {
  plan_copy({run_of(bytes), slot_conditions, slot_options(options)}, schedule);
}

Conditions slot_conditions(const Conditions& both, Side side, const Endpoint& array,
                           const Endpoint& slot) {
  const bool is_download = side == Side::src;
  return {.dst = is_download ? slot : array,
          .src = is_download ? array : slot,
          .machine = is_download ? both.machine : both.dst_machine,
          .threads = both.threads,
          .blocking = false};
}

Options slot_options(const Options& options) {
  return {.dma_only = options.dma_only, .max_sms = options.max_sms, .threads = options.threads};
}

}  // namespace ndcopy::detail
