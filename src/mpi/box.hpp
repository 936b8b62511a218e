#pragma once

#include <algorithm>
#include <cstdint>

#include "ndcopy/indexing.hpp"

namespace ndcopy::mpi::detail {

/// The indices from `origin` on, `extents` of them along each axis.
struct Box {
  Indices origin;
  Indices extents;

  [[nodiscard]] int axes() const { return origin.size(); }
  [[nodiscard]] std::int64_t end(int axis) const { return origin[axis] + extents[axis]; }
  [[nodiscard]] bool empty() const { return std::ranges::count(extents, 0) != 0; }

  /// Every box is part of some view, so this fits.
  [[nodiscard]] std::int64_t volume() const {
    if (empty()) return 0;
    std::int64_t product = 1;
    for (const std::int64_t extent : extents) product *= extent;
    return product;
  }
};

inline bool meet(const Box& a, const Box& b) {
  for (int k = 0; k < a.axes(); ++k) {
    if (std::max(a.origin[k], b.origin[k]) >= std::min(a.end(k), b.end(k))) return false;
  }
  return true;
}

/// Empty unless the boxes meet.
inline Box intersection(const Box& a, const Box& b) {
  Box common = a;
  for (int k = 0; k < a.axes(); ++k) {
    common.origin[k] = std::max(a.origin[k], b.origin[k]);
    common.extents[k] = std::max<std::int64_t>(std::min(a.end(k), b.end(k)) - common.origin[k], 0);
  }
  return common;
}

}  // namespace ndcopy::mpi::detail
