#pragma once

#include "ndcopy/detail/divider.hpp"

namespace ndcopy::detail {

/// Indices within one launch stay below 2^31, as `Divider` requires, padding included.
inline constexpr I64 max_launch_elements = I64{1} << 30;
inline constexpr int max_launch_axes = 30;

/// An axis as a kernel counts along it, with strides in bytes.
struct WalkAxis {
  Divider extent;
  I64 dst;
  I64 src;
};

}  // namespace ndcopy::detail
