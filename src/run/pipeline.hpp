#pragma once

#include "plan/transfer_plan.hpp"
#include "run/queue.hpp"

namespace ndcopy::detail {

/// The smallest block that a chunked transfer accepts from a pool that is short of memory.
inline constexpr int64_t min_scratch_bytes = 16 * kib;

/// Runs `Route::packed`: to its end if the copy is blocking, and otherwise in stream order.
void run_pipeline(const Situation& situation, const TransferPlan& plan, const Queue& queue);

}  // namespace ndcopy::detail
