#pragma once

#include "ndcopy/detail/scalar.hpp"

namespace ndcopy::detail {

/// What `alpha * src + beta * dst` is worked out in.
enum class Arithmetic : U8 { none, integer, f32, f64 };

/// The bits of a real and an imaginary part in the arithmetic's type; all zero for no such part.
struct Factor {
  U64 re = 0;
  U64 im = 0;

  friend bool operator==(const Factor&, const Factor&) = default;
};

struct Combination {
  Arithmetic arithmetic = Arithmetic::none;
  bool reads_dst = false;
  bool conjugate_src = false;
  Factor alpha = {};
  Factor beta = {};

  friend bool operator==(const Combination&, const Combination&) = default;
};

/// What happens to each element, in this order: swap and negate as the source, combine, convert,
/// conjugate, negate and swap as the destination. Combining undoes the last three on the element
/// that it reads from the destination. The default is a move of single bytes.
struct ElementOp {
  Kind dst = Kind::record;
  Kind src = Kind::record;
  bool swap_src = false;
  bool negate_src = false;
  bool conjugate = false;
  bool negate_dst = false;
  bool swap_dst = false;
  Combination combination = {};

  [[nodiscard]] NDCOPY_HOST_DEVICE bool is_move() const { return src == Kind::record; }
  [[nodiscard]] NDCOPY_HOST_DEVICE bool combines() const {
    return combination.arithmetic != Arithmetic::none;
  }
  [[nodiscard]] NDCOPY_HOST_DEVICE bool reads_dst() const { return combination.reads_dst; }
  friend bool operator==(const ElementOp&, const ElementOp&) = default;
};

}  // namespace ndcopy::detail
