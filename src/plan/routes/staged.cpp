// Between host and device, DMA moves chunks of pinned memory to or from device scratch, and a
// kernel reorders or converts each chunk there.
#include "plan/routes/transfer.hpp"

namespace ndcopy::detail::staged_route {
namespace {

int64_t max_chunk_bytes(const CopyRequest& request, const Packing& packing) {
  return std::max(device_chunk_bytes(request.machine().link, request.options),
                  packing.element_bytes());
}

void add_stages(const Conditions& conditions, Schedule& schedule) {
  schedule.choice.route = Route::staged;
  schedule.add(Engine::dma, Storage::src, Storage::device_scratch);
  schedule.add(Engine::kernel, Storage::device_scratch, Storage::dst);
  if (conditions.host_side() == Side::dst) schedule.reverse_stages();
}

Offer offer_copy(const CopyRequest& request) {
  const Transfer transfer{request};
  if (transfer.reads_host_destination()) return {Fit::impossible, "DMA cannot add to host memory"};
  if (!transfer.is_pinned()) return {Fit::impossible, pageable_reason};
  const Packing packing{request.problem, transfer.host_side(), false};
  const Chunks chunks = packing.chunks(max_chunk_bytes(request, packing));
  const PackedChunk first = packing.pack(chunks[0]);
  const double seconds = dma_seconds(first.host.layout, request.conditions) +
                         device_seconds(first.bytes, 1, transfer.link());
  return {transfer.fit_of_dma(first.host.layout),
          "DMA takes the pinned memory, but the device wants another order or type",
          seconds * packing.size_over_first(chunks)};
}

void schedule_copy(const CopyRequest& request, Schedule& schedule) {
  const Packing packing{request.problem, request.conditions.host_side(), false};
  add_stages(request.conditions, schedule);
  add_chunks(packing, max_chunk_bytes(request, packing), request.conditions, request.options,
             schedule);
}

/// A scaled copy keeps no broadcast in scratch, and so DMA would have to repeat the source.
bool takes_list(const ListRequest& request) {
  const Problem& problem = request.problem;
  const Conditions& conditions = request.conditions;
  if (request.kind != ListKind::scaled) return false;
  const CopyRequest copy{problem, conditions, request.options};
  if (offer_copy(copy).fit == Fit::impossible ||
      std::ranges::any_of(problem.layout.axes(), [](const Axis& a) { return a.src == 0; })) {
    return false;
  }
  const Packing packing{problem, conditions.host_side(), false};
  return conditions.capturing ||
         (!converts_on(conditions.host_side(), problem) &&
          Transfer{copy}.suits_dma(
              packing.pack(packing.chunks(max_chunk_bytes(copy, packing))[0]).host));
}

void schedule_list(const ListSize& size, const Conditions& conditions, const Options& options,
                   Schedule& schedule) {
  add_stages(conditions, schedule);
  schedule.least_chunk_bytes = size.least_chunk_bytes;
  schedule.chunk_bytes = std::clamp(device_chunk_bytes(conditions.machine->link, options),
                                    size.least_chunk_bytes, size.packed_bytes);
}

}  // namespace

extern const RouteRecord record{.serves = {Where::host_device},
                                .names = {Route::staged},
                                .offer_copy = offer_copy,
                                .schedule_copy = schedule_copy,
                                .takes_list = takes_list,
                                .schedule_list = schedule_list};

}  // namespace ndcopy::detail::staged_route
