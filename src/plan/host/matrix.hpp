#pragma once

#include <optional>

#include "layout/layout.hpp"

namespace ndcopy::detail {

/// A layout seen as transpositions. The axes of `rows` make one dense run of the destination, and
/// those of `columns` one of the source. For a move, an element is a shared row.
struct Matrix {
  /// Starts with one element.
  explicit Matrix(const Layout& layout, bool is_move);

  /// Whether elements are 1, 2, 4, 8 or 16 bytes wide, and so can turn in registers.
  [[nodiscard]] bool fits_vectors() const;
  /// Whether all destination runs start at one place within a line, and whole elements into it.
  /// `dst` is the base.
  [[nodiscard]] bool columns_start_alike(uintptr_t dst, int64_t line_bytes) const;
  /// Each takes the axis that continues its run from `around`, and returns whether there was one.
  bool grow_down();
  bool grow_across();
  /// Takes all axes that continue a run, and gives each to the shorter run if it can.
  void grow_evenly();

  int64_t dst_width;  // Bytes in an element.
  int64_t src_width;
  int64_t down;  // Bytes in the destination's run.
  int64_t across;
  Layout rows;
  Layout columns;
  Layout around;  // Has the layout's offsets.
};

/// The matrix of a layout whose runs are long enough to be swept in bands of whole cache lines.
std::optional<Matrix> banded_matrix(const Layout& layout, bool is_move, uintptr_t dst,
                                    int64_t line_bytes);
/// The matrix of a layout that is worth sweeping in bands which are written through the cache.
std::optional<Matrix> unstreamed_matrix(const Layout& layout, bool is_move, int64_t line_bytes);

}  // namespace ndcopy::detail
