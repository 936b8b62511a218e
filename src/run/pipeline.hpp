#pragma once

#include "plan/transfer_plan.hpp"
#include "run/queue.hpp"

namespace ndcopy::detail {

/// Runs `Route::packed`: to its end if the copy is blocking, and otherwise in stream order.
void run_pipeline(const Situation& situation, const TransferPlan& plan, const Queue& queue);

}  // namespace ndcopy::detail
