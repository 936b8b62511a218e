#pragma once

#include "layout/layout.hpp"
#include "ndcopy/view.hpp"

namespace ndcopy::detail {

/// A copy that is known to be valid, apart from where its memory is.
struct Problem {
  Layout layout;
  ElementOp op;
  bool empty = false;
};

/// Throws the refusals that depend only on extents, strides and types.
Problem make_problem(const ViewData& dst, const ViewData& src, bool conjugate);

/// The same elements moved bit for bit: `layout` gets `size` bytes an element on both sides.
Problem move_of(Layout layout, int64_t size);

/// Whether the copy is a move of one run of bytes.
inline bool is_one_run(const Layout& layout, const ElementOp& op) {
  return op.is_move() && layout.outer_axes().empty();
}

}  // namespace ndcopy::detail
