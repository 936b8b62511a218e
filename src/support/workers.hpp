// Runs the parts of a host copy on a pool of worker threads.
#pragma once

#include <sched.h>

#include "support/function_ref.hpp"
#include "support/thread_count.hpp"

namespace ndcopy::detail {

/// Work is cut into more parts than threads, so that the others can take over from a thread that is
/// late.
inline constexpr int parts_per_thread = 4;
inline constexpr int max_parts = parts_per_thread * max_threads;

/// Returns `threads_that_pay` for the present state of the workers.
int threads_that_pay_now(int planned, int64_t bytes);

/// Does the same, but disregards contention. A transfer has no cheaper way than its threads, and
/// what competes with them is often only another library's workers, which spin while idle.
int threads_worth_waking(int planned, int64_t bytes);

/// Calls `work(part)` for each of up to `max_parts` parts, on the calling thread and at most
/// `threads - 1` others, and returns when all are done. It never depends on another thread being
/// free. Given equal arguments, each thread tends to get the same parts, and so finds them in its
/// cache. If a part throws, the first exception is rethrown.
void parallel_for(int parts, int threads, FunctionRef<void(int)> work);

/// Calls `lead()` on the calling thread while up to `helpers` idle workers each call
/// `help(number)`, with numbers from 1. Returns when all of these calls have returned. There may be
/// no helper at all. Neither function may throw. The helpers stay awake for the next chunk of a
/// transfer. As many as fit run on `near_cpus`, which is null or lasts as long as the process.
void with_helpers(int helpers, const cpu_set_t* near_cpus, FunctionRef<void(int)> help,
                  FunctionRef<void()> lead);

}  // namespace ndcopy::detail
