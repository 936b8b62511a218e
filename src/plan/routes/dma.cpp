// Between host and device, the driver's 1-D, 2-D or 3-D copies move rows that both sides share.
#include "plan/routes/transfer.hpp"

namespace ndcopy::detail::dma_route {
namespace {

Offer offer_copy(const CopyRequest& request) {
  const Transfer transfer{request};
  const Layout& layout = request.problem.layout;
  if (!request.problem.op.is_move()) return {Fit::impossible, "DMA cannot convert"};
  if (!request.conditions.allows_dma()) return {Fit::impossible, "only kernels reach the memory"};
  const double seconds = dma_seconds(layout, request.conditions);
  if (transfer.is_pinned()) {
    return {transfer.fit_of_dma(layout),
            "the host memory is pinned and shares rows with the device", seconds};
  }
  // The driver reads pageable memory during the call, and refuses memory that is partly pinned.
  if (!request.conditions.blocking || transfer.host().partly_pinned) {
    return {Fit::impossible, pageable_reason};
  }
  // A second call could start within a pinned part, and the driver would not let it leave that. The
  // driver is also far slower on short rows and on planes of pageable memory than the estimate
  // says.
  const DmaPlan dma = plan_dma(layout, request.machine().max_pitch);
  const bool suits = transfer.suits_dma(request.problem) && dma.calls() == 1 && dma.box.planes == 1;
  return {suits ? Fit::by_time : Fit::only_if_forced,
          "the copy is too small, or its threads too few, to beat one driver call", seconds};
}

void schedule_copy(const CopyRequest& request, Schedule& schedule) {
  schedule.choice.route = Route::dma;
  schedule.add(Engine::dma, Storage::src, Storage::dst);
  schedule.step.emplace<DmaStep>(
      Transfer{request}.is_upload() ? Direction::to_device : Direction::to_host,
      request.problem.layout, request.machine());
}

}  // namespace

extern const RouteRecord record{.serves = {Where::host_device},
                                .names = {Route::dma},
                                .offer_copy = offer_copy,
                                .schedule_copy = schedule_copy};

}  // namespace ndcopy::detail::dma_route
