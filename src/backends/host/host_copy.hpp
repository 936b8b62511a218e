#pragma once

#include "plan/host_plan.hpp"

namespace ndcopy::detail {

/// Does a copy within host memory, between these bases, and returns when all threads see it.
void run_on_host(const Layout& layout, const ElementOp& op, const HostPlan& plan, std::byte* dst,
                 const std::byte* src);

}  // namespace ndcopy::detail
