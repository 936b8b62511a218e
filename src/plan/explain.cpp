#include "plan/explain.hpp"

#include <ostream>
#include <utility>

#include "plan/packing.hpp"

namespace ndcopy {
namespace detail {
namespace {

const char* name_of(Engine engine) {
  switch (engine) {
    case Engine::host_threads: return "host threads";
    case Engine::dma: return "DMA";
    case Engine::kernel: return "a kernel";
    case Engine::transfer: break;
  }
  return "a transfer";
}

const char* name_of(Storage storage) {
  switch (storage) {
    case Storage::src: return "the source";
    case Storage::dst: return "the destination";
    case Storage::ring: return "the pinned ring";
    case Storage::device_scratch: return "device scratch";
    case Storage::temporary: break;
  }
  return "a temporary array";
}

Explanation count_work(const Schedule& schedule);
Explanation count_work(const ChunkSteps& steps);

Explanation count_work(const Step& step) {
  Explanation out;
  if (const auto* const host = std::get_if<HostStep>(&step)) out.host_threads = host->plan.threads;
  if (const auto* const dma = std::get_if<DmaStep>(&step)) out.driver_copies = dma->plan.calls();
  if (std::holds_alternative<KernelStep>(step)) out.kernel_launches = 1;
  if (const auto* const split = std::get_if<SplitStep>(&step)) out = count_work(**split);
  if (const auto* const transfer = std::get_if<TransferStep>(&step)) out = count_work(**transfer);
  return out;
}

Explanation count_work(const ChunkSteps& steps) {
  Explanation out;
  for (const ChunkSteps::Entry& entry : steps.entries()) {
    add_later_work(count_work(entry.step), entry.chunks, out);
  }
  return out;
}

Explanation count_work(const Schedule& schedule) {
  if (!schedule.steps) {
    Explanation out = count_work(schedule.step);
    out.chunks = std::max<int64_t>(out.kernel_launches, schedule.stages().empty() ? 0 : 1);
    return out;
  }
  Explanation out = explain_scratch(schedule, schedule.steps->size());
  for (const std::optional<ChunkSteps>& stage : schedule.steps->by_stage) {
    if (stage) add_stage_work(count_work(*stage), out);
  }
  return out;
}

}  // namespace

Explanation explain(const Problem& problem, const Schedule& schedule) {
  Explanation out = count_work(schedule);
  out.route = schedule.choice.route;
  out.reason = schedule.choice.reason;
  out.layout = problem.empty ? "empty" : describe(problem.layout);
  if (schedule.estimated_seconds > 0)
    out.reason += fmt::format("; estimated {:.0f} us", schedule.estimated_seconds * 1e6);
  if (schedule.stages().size() < 2) return out;
  const char* separator = "; stages:";
  for (const Stage& stage : schedule.stages()) {
    out.reason += fmt::format("{} {} to {}", std::exchange(separator, ","), name_of(stage.engine),
                              name_of(stage.to));
  }
  if (schedule.direct_chunks > 0) {
    out.reason += fmt::format("; {} of every {} chunks cross by DMA alone", schedule.direct_chunks,
                              schedule.slots);
  }
  return out;
}

Explanation explain_step(const Step& step) { return count_work(step); }

Explanation explain_scratch(const Schedule& schedule, int64_t chunks) {
  Explanation out;
  out.chunks = chunks;
  out.pinned_scratch_bytes = schedule.chunk_bytes * std::min<int64_t>(chunks, schedule.slots);
  if (schedule.uses(Storage::device_scratch))
    out.device_scratch_bytes = std::max(schedule.chunk_bytes, schedule.group_bytes);
  if (schedule.uses(Storage::temporary)) {
    (schedule.uses(Engine::host_threads) ? out.pageable_scratch_bytes : out.device_scratch_bytes) =
        schedule.chunk_bytes;
  }
  for (const Stage& stage : schedule.stages()) {
    if (stage.is_within_scratch() && stage.engine == Engine::dma) out.driver_copies += chunks;
  }
  return out;
}

Explanation explain_slot_transfers(int64_t chunks, FunctionRef<int64_t(int64_t)> bytes_of,
                                   Side side, const Conditions& conditions,
                                   const Options& options) {
  const Conditions own = slot_conditions(conditions, side, Endpoint::on_device(planned_scratch),
                                         ChunkLimits::expected({}, conditions).planned_slot(side));
  Explanation out;
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    Schedule transfer;
    plan_slot_transfer(bytes_of(chunk), own, options, transfer);
    add_later_work(count_work(transfer), 1, out);
  }
  return out;
}

void add_later_work(const Explanation& part, int64_t times, Explanation& sum) {
  sum.chunks += times * part.chunks;
  sum.driver_copies += times * part.driver_copies;
  sum.kernel_launches += times * part.kernel_launches;
  sum.host_threads = std::max(sum.host_threads, part.host_threads);
  sum.pinned_scratch_bytes = std::max(sum.pinned_scratch_bytes, part.pinned_scratch_bytes);
  sum.device_scratch_bytes = std::max(sum.device_scratch_bytes, part.device_scratch_bytes);
  sum.pageable_scratch_bytes = std::max(sum.pageable_scratch_bytes, part.pageable_scratch_bytes);
}

void add_stage_work(const Explanation& stage, Explanation& sum) {
  sum.driver_copies += stage.driver_copies;
  sum.kernel_launches += stage.kernel_launches;
  sum.host_threads = std::max(sum.host_threads, stage.host_threads);
  sum.pinned_scratch_bytes += stage.pinned_scratch_bytes;
  sum.device_scratch_bytes += stage.device_scratch_bytes;
}

}  // namespace detail

std::ostream& operator<<(std::ostream& out, const Explanation& e) {
  return out << fmt::format(
             "route:   {}\n"
             "why:     {}\n"
             "layout:  {}\n"
             "work:    chunks {}, driver copies {}, kernel launches {}, host threads {}\n"
             "scratch: {} B pinned, {} B on the device, {} B pageable\n",
             to_string(e.route), e.reason, e.layout, e.chunks, e.driver_copies, e.kernel_launches,
             e.host_threads, e.pinned_scratch_bytes, e.device_scratch_bytes,
             e.pageable_scratch_bytes);
}

}  // namespace ndcopy
