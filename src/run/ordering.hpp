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

/// Puts work into a queue. `blocking` says that the caller waits for it afterwards. Holds what it
/// needs by value.
using GpuWork = std::function<void(const Queue&, bool blocking)>;

/// Orders or defers work whose memory is on `gpus`, whichever the placement needs.
void order_gpu_work(const Placement& placement, std::span<Gpu* const> gpus, Timer* timer,
                    GpuWork work);

/// Does work within host memory at this point of a GPU's stream: now, if the call is blocking.
void do_on_host(const Queue& queue, bool blocking, std::function<void()> work);

}  // namespace ndcopy::detail
