// Chunks pass through a ring of pinned slots, so that the host works on one while others cross the
// link. In the blocking form the caller does the host's steps and follows the stream by events. In
// the stream-ordered form all of the stream's steps are queued at once, behind gates.
#include "run/pipeline.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "run/conveyor.hpp"

namespace ndcopy::detail {
namespace {

constexpr int64_t slot_alignment = 256;
// A slot's event speaks of a chunk only once the slot's previous chunk has been reported.
static_assert(max_open_steps <= ring_slots);

/// What the host's steps need, by value, as they may outlive the call.
struct Ring {
  TransferPlan plan;
  Chunks chunks;
  std::byte* array;
  std::byte* slots;
  int64_t slot_bytes;

  [[nodiscard]] int64_t slot_offset(int64_t chunk) const { return chunk % ring_slots * slot_bytes; }

  void do_host_steps(const StepWindow& window) const {
    convey(window, [this](int64_t chunk) -> HostStep {
      const Problem step = plan.stages(chunks[chunk]).host;
      std::byte* const slot = slots + slot_offset(chunk);
      // DMA reads a slot at half speed while it is in the caches of the cores, so it streams too.
      const int64_t job_bytes = plan.in_host_order.count() * plan.in_host_order.dst_size;
      return {step,
              plan_host(step.layout, step.op, {.threads = plan.threads, .job_bytes = job_bytes}),
              plan.is_upload() ? slot : array, plan.is_upload() ? array : slot};
    });
  }
};

class Pipeline {
 public:
  Pipeline(const Situation& situation, const TransferPlan& plan, const Queue& queue)
      : queue_(queue),
        device_array_(situation.site(other(plan.host_side)).base),
        ring_(lease_ring(situation, plan)) {}

  void upload_blocking() {
    queue_.gpu.synchronize(queue_.stream);
    int64_t done = 0;
    const auto is_due = [&](int64_t chunk) {
      return chunk < count() && (chunk < ring_slots || slot_event(chunk).passed());
    };
    const auto report = [&](int64_t chunk) {
      device_step(chunk);
      if (chunk + ring_slots < count()) slot_event(chunk).record(queue_.stream);
      ++done;
    };
    while (done < count()) {
      if (done >= ring_slots) slot_event(done).wait();
      ring_.do_host_steps({done, is_due, report});
    }
    queue_.gpu.synchronize(queue_.stream);
    mark_finished();
  }

  void download_blocking() {
    const auto queue = [&](int64_t chunk) {
      if (chunk >= count()) return;
      device_step(chunk);
      if (count() > 1) slot_event(chunk).record(queue_.stream);
    };
    for (int64_t chunk = 0; chunk < ring_slots; ++chunk) queue(chunk);
    int64_t done = 0;
    const auto is_due = [&](int64_t chunk) {
      return chunk < count() && slot_event(chunk).passed();
    };
    const auto report = [&](int64_t chunk) {
      queue(chunk + ring_slots);
      ++done;
    };
    while (done < count()) {
      count() > 1 ? slot_event(done).wait() : queue_.gpu.synchronize(queue_.stream);
      ring_.do_host_steps({done, is_due, report});
    }
    queue_.gpu.gates.rethrow_failure();
    mark_finished();
  }

  /// Signal 1 says that the stream has reached the copy; signal k + 2, that chunk k left its slot.
  void upload_in_stream() {
    GatedWork work{queue_.gpu.gates, queue_.stream, host_steps(ring_slots - 1)};
    work.signal(1);
    for (std::uint32_t chunk = 0; chunk < count(); ++chunk) {
      work.await(chunk + 1);
      device_step(chunk);
      if (chunk + ring_slots < count()) work.signal(chunk + 2);
    }
    work.finish();
  }

  /// Signal k + 1 says that chunk k is in its slot.
  void download_in_stream() {
    GatedWork work{queue_.gpu.gates, queue_.stream, host_steps(0)};
    for (std::uint32_t chunk = 0; chunk < count(); ++chunk) {
      if (chunk >= ring_slots) work.await(chunk + 1 - ring_slots);
      device_step(chunk);
      work.signal(chunk + 1);
    }
    work.await(static_cast<std::uint32_t>(count()));
    work.finish();
  }

 private:
  /// Chunks shrink to what the pool can spare.
  Ring lease_ring(const Situation& situation, const TransferPlan& plan) {
    const StreamInfo info = queue_.gpu.context.inspect(queue_.stream);
    Chunks chunks = plan.chunks(plan.max_chunk_bytes);
    const int64_t wanted = round_up(plan.stages(chunks[0]).wire_bytes, slot_alignment);
    const int64_t slots = std::min<int64_t>(chunks.size(), ring_slots);
    pinned_.emplace(queue_.gpu.scratch,
                    ScratchPool::Request{Memory::pinned, wanted * slots,
                                         std::min(wanted * slots, min_scratch_bytes)},
                    queue_.stream, info);
    int64_t slot_bytes = pinned_->bytes() >= wanted * slots
                             ? wanted
                             : round_down(pinned_->bytes() / ring_slots, slot_alignment);
    if (plan.crossing == Crossing::dma_and_kernel) {
      wire_.emplace(
          queue_.gpu.scratch,
          ScratchPool::Request{Memory::device, slot_bytes, std::min(slot_bytes, min_scratch_bytes)},
          queue_.stream, info);
      if (wire_->bytes() < slot_bytes) {
        slot_bytes =
            round_down(std::min(wire_->bytes(), pinned_->bytes() / ring_slots), slot_alignment);
      }
    }
    if (slot_bytes < wanted) chunks = plan.chunks(slot_bytes);
    if (chunks.size() >= INT32_MAX) {
      fail(ErrorCode::overflow, "{} chunks are too many to count; raise chunk_bytes",
           chunks.size());
    }
    return {plan, chunks, reinterpret_cast<std::byte*>(situation.site(plan.host_side).base),
            pinned_->data(), slot_bytes};
  }

  [[nodiscard]] int64_t count() const { return ring_.chunks.size(); }

  [[nodiscard]] HostSteps host_steps(std::uint32_t lead) const {
    return {static_cast<std::uint32_t>(count()), lead,
            [ring = ring_](const StepWindow& window) { ring.do_host_steps(window); }};
  }

  const GpuEvent& slot_event(int64_t chunk) {
    std::optional<GpuEvent>& event = events_[chunk % ring_slots];
    return event ? *event : event.emplace(queue_.gpu.context, false);
  }

  void device_step(int64_t chunk) const {
    const Stages stages = ring_.plan.stages(ring_.chunks[chunk]);
    const bool up = ring_.plan.is_upload();
    const Direction direction = up ? Direction::to_device : Direction::to_host;
    const auto dst = [&](uintptr_t wire) { return up ? device_array_ : wire; };
    const auto src = [&](uintptr_t wire) { return up ? wire : device_array_; };
    const uintptr_t slot = address_of(ring_.slots) + ring_.slot_offset(chunk);
    if (wire_) {
      const uintptr_t wire = wire_->on_device();
      if (up) queue_.copy_bytes(direction, wire, slot, stages.wire_bytes);
      queue_.copy_by_kernel(stages.device, dst(wire), src(wire));
      if (!up) queue_.copy_bytes(direction, slot, wire, stages.wire_bytes);
    } else if (ring_.plan.crossing == Crossing::dma) {
      queue_.copy_by_dma(direction, stages.device.layout, dst(slot), src(slot));
    } else if (pinned_) {
      const uintptr_t mapped = pinned_->on_device() + ring_.slot_offset(chunk);
      queue_.copy_across_link(stages.device, dst(mapped), src(mapped));
    }
  }

  void mark_finished() {
    if (pinned_) pinned_->mark_finished();
    if (wire_) wire_->mark_finished();
  }

  const Queue& queue_;
  uintptr_t device_array_;
  std::optional<ScratchPool::Lease> pinned_;
  std::optional<ScratchPool::Lease> wire_;
  Ring ring_;
  std::array<std::optional<GpuEvent>, ring_slots> events_;
};

}  // namespace

void run_pipeline(const Situation& situation, const TransferPlan& plan, const Queue& queue) {
  Pipeline pipeline{situation, plan, queue};
  if (situation.blocking) {
    plan.is_upload() ? pipeline.upload_blocking() : pipeline.download_blocking();
  } else {
    plan.is_upload() ? pipeline.upload_in_stream() : pipeline.download_in_stream();
  }
}

}  // namespace ndcopy::detail
