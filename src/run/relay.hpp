#pragma once

#include "plan/transfer_plan.hpp"
#include "run/placement.hpp"
#include "run/queue.hpp"

namespace ndcopy::detail {

/// Queues `Route::relayed`, so that it is done when `queue`, of either side's device, is past it.
void run_relay(const Placement& placement, const TransferPlan& plan, const Options& options,
               const Queue& queue);

}  // namespace ndcopy::detail
