#pragma once

#include "kernels/params.hpp"
#include "layout/layout.hpp"
#include "plan/choice.hpp"

namespace ndcopy::detail {

/// Chooses the GPU kernel for a layout of at most `max_launch_elements` between these bases, and
/// fills in `launch`. `wanted` is `automatic`, `rows`, `tiles` or `elements`; of the kernels only
/// `elements` may work in place. Throws `route_unavailable` for nothing but the op.
Choice plan_kernel(const Layout& layout, const ElementOp& op, uintptr_t dst, uintptr_t src,
                   Route wanted, KernelLaunch& launch);

}  // namespace ndcopy::detail
