#pragma once

#include "run/placement.hpp"

namespace ndcopy::detail {

/// Decides on a route and runs it. Every refusal is thrown before anything is queued or written.
void execute(const Problem& problem, const Placement& placement, const Options& options);

}  // namespace ndcopy::detail
