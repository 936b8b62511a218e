// Between host and device, host threads pack or unpack chunks in a ring of pinned slots while other
// chunks cross the link. This route can do any transfer outside a graph.
#include <cmath>
#include <limits>

#include "plan/routes/transfer.hpp"

namespace ndcopy::detail::packed_route {
namespace {

int64_t max_chunk_bytes(const CopyRequest& request, const Packing& packing) {
  const Transfer transfer{request};
  const LinkModel& link = transfer.link();
  int64_t bytes = slot_bytes_for(packing.total_bytes(), request.conditions, request.options);
  if (request.options.chunk_bytes == 0 && bytes > link.ragged_chunk_bytes &&
      transfer.is_blocking_download() && transfer.has_short_ragged_runs()) {
    bytes = link.ragged_chunk_bytes;
  }
  return std::clamp(bytes, packing.element_bytes(), max_scratch_bytes);
}

/// A small pageable upload needs no kernel if the host arranges it and one DMA then puts it in
/// place.
Packing choose_packing(const CopyRequest& request) {
  const Transfer transfer{request};
  const Problem& problem = request.problem;
  const int64_t bytes =
      problem.layout.count() * std::max(problem.layout.dst_size, problem.layout.src_size);
  const bool is_pageable = !transfer.is_pinned() && !transfer.host().partly_pinned;
  if (transfer.is_upload() && is_pageable && bytes <= transfer.link().max_host_arranged_bytes &&
      !problem.op.reads_dst() && request.options.route == Route::automatic &&
      request.options.chunk_bytes == 0) {
    Packing arranged = Packing::arranged_on_host(problem);
    if (transfer.suits_dma(arranged.pack(problem.layout).device)) return arranged;
  }
  return {problem, transfer.host_side(), true};
}

/// Says how chunks get from the ring to the device's array.
enum class Crossing : unsigned char { dma, kernel, through_scratch };

/// What the route makes of a plain copy.
struct RingPlan {
  explicit RingPlan(const CopyRequest& request)
      : packing(choose_packing(request)),
        chunk_bytes(max_chunk_bytes(request, packing)),
        chunks(packing.chunks(chunk_bytes)),
        crossing(choose_crossing(request)) {
    const Conditions& conditions = request.conditions;
    const LinkModel& link = request.machine().link;
    const int64_t bytes = packing.packed_bytes();
    const PackedChunk first = packing.pack(chunks[0]);
    const int threads = useful_threads(request.machine().host, first.bytes, bytes,
                                       packing_threads(conditions, request.options));
    RingSeconds ring = ring_seconds(first.host.layout, first.bytes, threads, conditions)
                           .times(packing.size_over_first(chunks));
    if (crossing == Crossing::dma) share_with_dma(request, ring);
    seconds = link.ring_seconds + ring.overlapped(chunks.size());
    if (crossing != Crossing::through_scratch) return;
    const Chunks groups = packing.groups(chunks, device_chunk_bytes(link, request.options));
    group_bytes = packing.bytes_of(groups[0]);
    seconds += device_seconds(bytes, groups.size(), link);
  }

  Packing packing;
  int64_t chunk_bytes;
  Chunks chunks;
  Crossing crossing;
  int64_t group_bytes = 0;
  int direct_chunks = 0;
  double seconds = 0;

 private:
  [[nodiscard]] Crossing choose_crossing(const CopyRequest& request) const {
    const Transfer transfer{request};
    if (request.conditions.allows_dma() && transfer.suits_dma(packing.pack(chunks[0]).device))
      return Crossing::dma;
    const bool is_small = packing.total_bytes() <= transfer.link().max_kernel_on_ring_bytes;
    return is_small && transfer.may_map() ? Crossing::kernel : Crossing::through_scratch;
  }

  /// Where the link would wait for the threads, it moves some chunks of pinned memory by itself,
  /// however slowly. Their share is the one at which both finish together.
  void share_with_dma(const CopyRequest& request, RingSeconds& ring) {
    const Problem& problem = request.problem;
    const double idle = ring.packing - ring.crossing;
    if (!Transfer{request}.is_pinned() || !problem.op.is_move() || idle <= 0 ||
        chunks.size() < ring_slots ||
        plan_dma(problem.layout, request.machine().max_pitch).calls() != 1) {
      return;
    }
    const double alone = dma_seconds(problem.layout, request.conditions) +
                         static_cast<double>(chunks.size()) * request.machine().link.call_seconds;
    direct_chunks = static_cast<int>(std::lround(ring_slots * idle / (idle + alone)));
    const double share = static_cast<double>(direct_chunks) / ring_slots;
    ring = ring.times(1 - share);
    ring.crossing += share * alone;
  }
};

void add_stages(Crossing crossing, int max_sms, const Conditions& conditions, Schedule& schedule) {
  schedule.choice.route = Route::packed;
  schedule.slots = ring_slots;
  schedule.add(Engine::host_threads, Storage::src, Storage::ring);
  if (crossing == Crossing::dma) schedule.add(Engine::dma, Storage::ring, Storage::dst);
  if (crossing == Crossing::kernel)
    schedule.add(Engine::kernel, Storage::ring, Storage::dst, max_sms);
  if (crossing == Crossing::through_scratch) {
    schedule.add(Engine::dma, Storage::ring, Storage::device_scratch);
    schedule.add(Engine::kernel, Storage::device_scratch, Storage::dst);
  }
  if (conditions.host_side() == Side::dst) schedule.reverse_stages();
}

Offer offer_copy(const CopyRequest& request) {
  const Transfer transfer{request};
  const Conditions& conditions = request.conditions;
  const LinkModel& link = transfer.link();
  // If no other route can be captured, `schedule_copy` says why.
  if (conditions.capturing) return {Fit::by_time, "", std::numeric_limits<double>::infinity()};
  const Layout& layout = request.problem.layout;
  const double seconds = RingPlan{request}.seconds;
  if (!transfer.is_pinned()) {
    return {Fit::by_time, "the host memory is pageable, so threads pass it through a pinned ring",
            seconds};
  }
  const Side host = transfer.host_side();
  const char* reason = "the pinned memory is in pieces that the link carries badly";
  if (layout.size(host) > layout.size(other(host)))
    reason = "the host's type is the wider, so threads convert and fewer bytes cross";
  if (transfer.reads_host_destination())
    reason = "the destination is read, so the threads beside it combine";
  return {Fit::by_time, reason, seconds,
          conditions.blocking ? link.blocking_core_price : link.async_core_price};
}

void schedule_copy(const CopyRequest& request, Schedule& schedule) {
  if (request.conditions.capturing) {
    fail(ErrorCode::not_capturable,
         "the stream is capturing a graph, and this copy needs host threads; pin the host memory "
         "and let kernels reach it, or copy outside the capture");
  }
  const RingPlan plan{request};
  add_stages(plan.crossing, 0, request.conditions, schedule);
  schedule.threads = packing_threads(request.conditions, request.options);
  schedule.group_bytes = plan.group_bytes;
  schedule.direct_chunks = plan.direct_chunks;
  add_chunks(plan.packing, plan.chunk_bytes, request.conditions, request.options, schedule);
}

bool takes_list(const ListRequest& request) {
  const LinkModel& link = request.machine().link;
  const Conditions& conditions = request.conditions;
  // An entry that the mapped route has left is large enough to run alone.
  if (request.kind == ListKind::batch_entry && may_map_list(request)) return false;
  const bool is_pinned = conditions.endpoint(conditions.host_side()).memory == Memory::pinned;
  return !request.is_past(is_pinned ? link.pinned_list : link.packed_list, Engine::kernel);
}

void schedule_list(const ListSize& size, const Conditions& conditions, const Options& options,
                   Schedule& schedule) {
  const LinkModel& link = conditions.machine->link;
  // A kernel on the ring itself saves each chunk a call, but only long runs fill the link that way.
  const bool suits_kernel = (size.is_dense || size.packed_bytes <= link.max_wasteful_list_bytes) &&
                            conditions.machine->may_map(options);
  add_stages(suits_kernel ? Crossing::kernel : Crossing::through_scratch, link.max_list_sms,
             conditions, schedule);
  size_list_chunks(size, conditions, options, schedule);
}

}  // namespace

extern const RouteRecord record{.serves = {Where::host_device},
                                .names = {Route::packed},
                                .offer_copy = offer_copy,
                                .schedule_copy = schedule_copy,
                                .takes_list = takes_list,
                                .schedule_list = schedule_list};

}  // namespace ndcopy::detail::packed_route
