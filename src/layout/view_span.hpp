#pragma once

#include "layout/layout.hpp"
#include "ndcopy/view.hpp"

namespace ndcopy::detail {

/// From the lowest to past the highest byte of a view that is not empty, counted from `data`.
inline Interval span_of(const ViewData& view) {
  Interval span{0, view.dtype.size()};
  for (int axis = 0; axis < view.extents.size(); ++axis) {
    const int64_t reach = (view.extents[axis] - 1) * view.strides[axis];
    (reach < 0 ? span.begin : span.end) += reach;
  }
  return span;
}

}  // namespace ndcopy::detail
