#pragma once

#include "kernels/params.hpp"
#include "layout/layout.hpp"
#include "plan/choice.hpp"
#include "plan/machine.hpp"

namespace ndcopy::detail {

/// Chooses the GPU kernel for a layout of at most `max_launch_elements` between these bases, and
/// fills in `launch`. `wanted` is `automatic`, `rows`, `tiles` or `elements`; a conversion that
/// `rows` or `tiles` has no kernel for throws `route_unavailable`.
Choice plan_kernel(const Layout& layout, const ElementOp& op, const GpuModel& gpu, uintptr_t dst,
                   uintptr_t src, Route wanted, KernelLaunch& launch);

/// Plans the fill of at most `max_launch_elements` bytes. Each aligned vector gets `pattern`.
void plan_fill_kernel(const Layout& bytes, const GpuModel& gpu, uintptr_t dst,
                      std::span<const std::byte, vector_bytes> pattern, KernelLaunch& launch);

/// Writes out the axes of at most `max_launch_elements`, and returns how many: at least one.
int describe_walk(std::span<const Axis> axes, WalkAxis* out);

/// Whether a conversion between these bases can take `Route::rows`.
bool has_row_kernel(const Layout& layout, const ElementOp& op, const GpuModel& gpu, uintptr_t dst,
                    uintptr_t src);

}  // namespace ndcopy::detail
