#pragma once

#include <functional>

#include "run/placement.hpp"
#include "run/queue.hpp"
#include "support/function_ref.hpp"

namespace ndcopy::detail {

/// Does work within host memory at its place in the stream, and waits if the call is blocking.
/// The work must hold what it needs by value.
void order_host_work(const Placement& placement, Timer* timer, std::function<void()> work);

/// Lets `enqueue` put work into a stream of the placement's GPU now, and waits if the call is
/// blocking. `enqueue` returns true if it has waited itself. Not for a deferred placement.
void order_gpu_work(const Placement& placement, Timer* timer,
                    FunctionRef<bool(const Queue&)> enqueue);

/// Whether GPU work is to be done later, by the thread of a host stream.
bool is_deferred(const Placement& placement);

/// For a deferred placement. `enqueue` must hold what it needs by value.
void defer_gpu_work(const Placement& placement, Timer* timer,
                    std::function<bool(const Queue&)> enqueue);

}  // namespace ndcopy::detail
