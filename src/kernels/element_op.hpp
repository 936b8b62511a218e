#pragma once

#include "ndcopy/detail/scalar.hpp"

namespace ndcopy::detail {

/// What happens to each element, in this order: swap and negate as the source, convert, conjugate,
/// negate and swap as the destination. The default is a move of single bytes.
struct ElementOp {
  Kind dst = Kind::record;
  Kind src = Kind::record;
  bool swap_src = false;
  bool negate_src = false;
  bool conjugate = false;
  bool negate_dst = false;
  bool swap_dst = false;

  [[nodiscard]] NDCOPY_HOST_DEVICE bool is_move() const { return src == Kind::record; }
  friend bool operator==(const ElementOp&, const ElementOp&) = default;
};

}  // namespace ndcopy::detail
