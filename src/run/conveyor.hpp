#pragma once

#include <cstddef>

#include "layout/problem.hpp"
#include "plan/host_plan.hpp"
#include "support/function_ref.hpp"

namespace ndcopy::detail {

/// Steps that are begun and not reported. While a late thread finishes its part of one, the others
/// go on with the next.
inline constexpr int64_t max_open_steps = 4;

/// How a sequence of host steps learns what it may do, and says what it has done.
struct StepWindow {
  /// The steps before this one are done.
  int64_t first;
  /// Whether a step may start. Never waits. Asked only for steps after the first, in order.
  FunctionRef<bool(int64_t step)> is_due;
  /// Called as each step is done, in order.
  FunctionRef<void(int64_t step)> report;
};

struct HostStep {
  Problem problem;
  HostPlan plan;
  std::byte* dst;
  const std::byte* src;
};

/// Does step `window.first`, and those after it for as long as each is due in time. Threads go from
/// one step to the next without waiting for each other. All three functions are called on the
/// calling thread. When it returns or throws, no thread is at work.
void convey(const StepWindow& window, FunctionRef<HostStep(int64_t step)> describe);

}  // namespace ndcopy::detail
