// The source's stream downloads chunks into a ring and the destination's stream uploads them. Each
// wait is queued after what it waits for, so none depends on a later call.
#include "run/relay.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "plan/relay_plan.hpp"
#include "run/handoff.hpp"
#include "run/pipeline.hpp"
#include "run/transfer.hpp"

namespace ndcopy::detail {
namespace {

constexpr int64_t slot_alignment = 256;

void join(const Queue& waiter, const Queue& other) { Handoff{other, waiter.gpu}.await(waiter); }

/// How a device sees the ring.
Site site_of(const Gpu& gpu, std::byte* ring) {
  PointerInfo info{};
  gpu.context.call(&BackendTable::classify, ring, &info);
  if (info.place != PointerInfo::Place::pinned || info.device_address == 0) {
    return {.base = address_of(ring), .partly_pinned = true};
  }
  return {Memory::pinned, address_of(ring), info.device_address};
}

class Relay {
 public:
  Relay(const Situation& situation, const TransferPlan& plan, const Options& options,
        const Queue& down, const Queue& up)
      : situation_(situation),
        plan_(plan),
        options_(leg_options(options)),
        down_(down),
        up_(up),
        chunks_(plan.chunks(plan.max_chunk_bytes)),
        slot_bytes_(round_up(plan.stages(chunks_[0]).wire_bytes, slot_alignment)),
        ring_(down.gpu.scratch, ring_request(), down.stream,
              down.gpu.context.inspect(down.stream)) {
    if (ring_.bytes() >= ring_request().wanted) return;
    slot_bytes_ = round_down(ring_.bytes() / relay_slots, slot_alignment);
    chunks_ = plan.chunks(slot_bytes_);
  }

  void run() {
    const Site for_source = site_of(down_.gpu, ring_.data());
    const Site for_destination = site_of(up_.gpu, ring_.data());
    std::array<std::optional<Handoff>, relay_slots> emptied;
    try {
      for (int64_t chunk = 0; chunk < chunks_.size(); ++chunk) {
        const Stages stages = plan_.stages(chunks_[chunk]);
        std::optional<Handoff>& slot = emptied[chunk % relay_slots];
        if (slot) slot->await(down_);
        transfer(stages.host, Side::src, for_source, chunk, down_);
        join(up_, down_);
        transfer(stages.device, Side::dst, for_destination, chunk, up_);
        if (chunk + relay_slots < chunks_.size()) slot.emplace(up_, down_.gpu);
      }
    } catch (const Error&) {
      finish_despite_failure();
      throw;
    }
    // The lease ends in the source's stream.
    join(down_, up_);
  }

 private:
  [[nodiscard]] ScratchPool::Request ring_request() const {
    const int64_t wanted = slot_bytes_ * std::min(chunks_.size(), relay_slots);
    return {Memory::pinned, wanted, std::min(wanted, min_scratch_bytes)};
  }

  void transfer(const Problem& problem, Side side, Site slot, int64_t chunk,
                const Queue& queue) const {
    const int64_t offset = chunk % relay_slots * slot_bytes_;
    slot.base += offset;
    slot.base_on_device += offset;
    const Situation leg = leg_of(situation_, side, slot);
    TransferPlan plan;
    plan_transfer(problem, leg, options_, plan);
    run_transfer(problem, leg, plan, queue);
  }

  /// Whichever stream the caller waits for must cover what the other has queued.
  void finish_despite_failure() const noexcept {
    try {
      join(down_, up_);
      join(up_, down_);
    } catch (...) {
      up_.gpu.context.attempt(&BackendTable::synchronize, up_.stream);
      down_.gpu.context.attempt(&BackendTable::synchronize, down_.stream);
    }
  }

  const Situation& situation_;
  const TransferPlan& plan_;
  Options options_;
  const Queue& down_;
  const Queue& up_;
  Chunks chunks_;
  int64_t slot_bytes_;
  ScratchPool::Lease ring_;
};

}  // namespace

void run_relay(const Placement& placement, const TransferPlan& plan, const Options& options,
               const Queue& queue) {
  const bool from_here = &queue.gpu == placement.src_gpu;
  Gpu& far = from_here ? *placement.dst_gpu : *placement.src_gpu;
  const SideStreams::Lease side{far.side_streams,
                                {&queue.gpu, queue.gpu.context.inspect(queue.stream).id}};
  const Queue other{far, side.stream()};
  const auto work = [&] {
    // The destination's stream follows the source's with each chunk anyway.
    if (!from_here) join(other, queue);
    Relay{placement.situation, plan, options, from_here ? queue : other, from_here ? other : queue}
        .run();
    return false;
  };
  // Only a wait on the far device reports a failure there.
  if (placement.situation.blocking) return other.finish(work);
  work();
}

}  // namespace ndcopy::detail
