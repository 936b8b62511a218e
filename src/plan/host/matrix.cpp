#include "plan/host/matrix.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace ndcopy::detail {
namespace {

/// Processors fetch and write back lines in pairs.
constexpr int64_t good_down_bytes = 128;
/// A run that has partial lines at its ends must be long enough to pay for them.
constexpr int64_t min_ragged_down_bytes = 1024;
/// The hardware prefetcher stops at the end of a page, so further axes gain a source run nothing.
constexpr int64_t good_across_bytes = 4096;
/// A smaller matrix takes less time to copy than its bands take to describe.
constexpr int64_t min_banded_bytes = 4096;
/// A conversion makes a call for each row of a band.
constexpr int64_t min_converted_row_elements = 32;

bool extend_run(Layout& rest, Layout& taken, Side side, int64_t& bytes) {
  for (int k = 0; k < rest.rank; ++k) {
    if (rest.axis[k].stride(side) != bytes) continue;
    bytes *= rest.axis[k].extent;
    taken.push(rest.axis[k]);
    rest.erase(k);
    return true;
  }
  return false;
}

}  // namespace

Matrix::Matrix(const Layout& layout, bool is_move)
    : dst_width(is_move ? layout.row_length() : layout.dst_size),
      src_width(is_move ? dst_width : layout.src_size),
      down(dst_width),
      across(src_width),
      around(layout) {
  if (is_move && layout.has_rows()) around.erase(0);
}

bool Matrix::fits_vectors() const {
  return dst_width <= 16 && std::has_single_bit(static_cast<uint64_t>(dst_width));
}

bool Matrix::columns_start_alike(uintptr_t dst, int64_t line_bytes) const {
  const uint64_t strides =
      address_bits(around.axes(), Side::dst, address_bits(columns.axes(), Side::dst, 0));
  return strides % line_bytes == 0 && (dst + around.dst_offset) % dst_width == 0;
}

bool Matrix::grow_down() { return extend_run(around, rows, Side::dst, down); }
bool Matrix::grow_across() { return extend_run(around, columns, Side::src, across); }

void Matrix::grow_evenly() {
  while (down < across ? grow_down() || grow_across() : grow_across() || grow_down()) {
  }
}

std::optional<Matrix> banded_matrix(const Layout& layout, bool is_move, uintptr_t dst,
                                    int64_t line_bytes) {
  Matrix m{layout, is_move};
  if (!m.fits_vectors()) return std::nullopt;
  const auto is_whole_lines = [&] {
    return m.columns_start_alike(dst, line_bytes) &&
           ((dst + layout.dst_offset) | m.down) % line_bytes == 0;
  };
  while (!is_whole_lines() && m.down < min_ragged_down_bytes) {
    if (!m.grow_down()) return std::nullopt;
  }
  const auto widen_to = [&](int64_t bytes) {
    while (m.across < bytes && m.grow_across()) {
    }
  };
  widen_to(line_bytes);
  while (m.down < good_down_bytes && m.grow_down()) {
  }
  widen_to(good_across_bytes);
  while (m.grow_down()) {
  }
  if (m.across < line_bytes || m.columns.count() * m.dst_width < 16) return std::nullopt;
  std::ranges::sort(m.around.axes(), {}, [](const Axis& a) { return std::abs(a.src); });
  return m;
}

std::optional<Matrix> unstreamed_matrix(const Layout& layout, bool is_move, int64_t line_bytes) {
  Matrix m{layout, is_move};
  if (!m.fits_vectors()) return std::nullopt;
  m.grow_evenly();
  const int64_t columns = m.columns.count();
  const int64_t min_columns =
      is_move ? std::max<int64_t>(16 / m.dst_width, 2) : min_converted_row_elements;
  if (m.down < line_bytes || columns < min_columns || columns * m.down < min_banded_bytes) {
    return std::nullopt;
  }
  return m;
}

}  // namespace ndcopy::detail
