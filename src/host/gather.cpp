// There are four methods of gathering a tile, of which the first that fits is used:
//
//   transpose  Some axes are dense in the source and others in the buffer: squares of 16 bytes a
//              side turn in registers.
//   shuffle    A short pattern repeats along one axis (channels, flips, steps): each 16 output
//              bytes are picked from a few loads.
//   strided    A plain loop along a long axis.
//   table      A list of offsets, where every axis is short.
#include "host/gather.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "host/pieces.hpp"

namespace ndcopy::detail {
namespace {

/// Transposing a smaller matrix is not worth the call.
constexpr int64_t min_matrix_bytes = 256;
constexpr int64_t max_pattern_bytes = 256;
/// A shorter inner loop is mostly overhead.
constexpr int64_t min_loop = 8;
constexpr int64_t max_table_entries = 256;
/// The bytes that are gathered between two pauses. A transposition uses `block_bytes` and pauses
/// less often, because its many stores queue up behind the streamed ones of each pause.
constexpr int64_t stretch_bytes = 512;
constexpr int64_t block_bytes = 2048;
/// The fewest repeats in a stretch between pauses. A shuffle must load its tables again for each
/// stretch.
constexpr int64_t min_repeats = 16;

std::vector<int64_t> offsets_of(const Layout& axes, Side side) {
  std::vector<int64_t> offsets;
  offsets.reserve(static_cast<size_t>(axes.count()));
  for_each_offset(axes.axes(), 0, 0, [&](int64_t dst, int64_t src) {
    offsets.push_back(side == Side::dst ? dst : src);
  });
  return offsets;
}

/// Returns the range around `wanted` in which the sorted offsets `needed` have no gap of 16 bytes
/// or more. Such a gap is never read, which keeps every load on pages that hold an element.
Interval stretch_around(const std::vector<int64_t>& needed, int64_t wanted) {
  auto low = std::ranges::lower_bound(needed, wanted);
  auto high = low;
  while (low != needed.begin() && *low - *(low - 1) <= 16) --low;
  while (high + 1 != needed.end() && *(high + 1) - *high <= 16) ++high;
  return {*low, *high + 1};
}

/// Finds loads that cover the 16 source offsets in `wanted`, lowest first. Returns false if it
/// cannot.
bool cover(const int64_t* wanted, const std::vector<int64_t>& needed, Shuffle& shuffle) {
  unsigned covered = 0;
  for (shuffle.terms = 0; covered != 0xffffU; ++shuffle.terms) {
    int64_t lowest = INT64_MAX;
    for (int at = 0; at < 16; ++at) {
      if ((covered >> at & 1U) == 0) lowest = std::min(lowest, wanted[at]);
    }
    const Interval stretch = stretch_around(needed, lowest);
    const int64_t start = std::min(lowest, stretch.end - 16);
    if (shuffle.terms == Shuffle::max_terms || start < stretch.begin) return false;
    shuffle.src_offsets[shuffle.terms] = start;
    for (int at = 0; at < 16; ++at) {
      const bool here = wanted[at] >= lowest && wanted[at] < start + 16;
      shuffle.picks[shuffle.terms][at] =
          here ? static_cast<U8>(wanted[at] - start) : Shuffle::nothing;
      if (here) covered |= 1U << at;
    }
  }
  return true;
}

}  // namespace

TileGather::TileGather(const Layout& tile) : unit_(tile.row_length()), around_(tile) {
  if (tile.has_rows()) around_.erase(0);
  if (!try_transpose(Matrix{tile, true}) && !try_shuffle()) use_pieces();
}

bool TileGather::try_transpose(Matrix m) {
  if (!m.fits_vectors()) return false;
  m.grow_evenly();
  if (m.down < 16 || m.across < 16 || m.down * m.across < min_matrix_bytes * unit_) return false;
  src_offsets_ = offsets_of(m.rows, Side::src);
  dst_offsets_ = offsets_of(m.columns, Side::dst);
  around_ = m.around;
  method_ = Method::transpose;
  cut_into_blocks();
  return true;
}

/// Cuts the matrix into blocks whose height is whole cache lines, if the matrix is that high. The
/// last block along each side takes the remainder.
void TileGather::cut_into_blocks() {
  const int64_t rows = std::ssize(src_offsets_);
  const int64_t columns = std::ssize(dst_offsets_);
  const int64_t wide =
      std::min(columns, block_bytes / (rows * unit_ < cache_line ? 16 : cache_line));
  const int64_t high = round_up(ceil_div(block_bytes, wide * unit_), cache_line / unit_);
  for (int64_t row = 0, height = 0; row < rows; row += height) {
    height = piece_length(row, high, rows, unit_);
    for (int64_t column = 0, width = 0; column < columns; column += width) {
      width = piece_length(column, wide, columns, unit_);
      blocks_.push_back({row, column, height, width});
    }
  }
}

bool TileGather::try_shuffle() {
  if (unit_ >= 8) return false;
  int64_t pattern = unit_;
  for (int k = 0; k < around_.rank && around_.axis[k].dst == pattern; ++k) {
    // The group starts as the fewest indices that give whole output vectors. Larger groups give the
    // loads more room.
    for (int64_t group = 16 / std::gcd<int64_t>(pattern, 16); group <= 32; group *= 2) {
      if (pattern * group > max_pattern_bytes || around_.axis[k].extent < group * min_loop / 2)
        break;
      if (try_shuffle_along(k, group)) return true;
    }
    pattern *= around_.axis[k].extent;
  }
  return false;
}

bool TileGather::try_shuffle_along(int axis, int64_t group) {
  const Axis along = around_.axis[axis];
  Layout pattern;
  pattern.push({unit_, 1, 1});
  for (const Axis& a : around_.axes().first(axis)) pattern.push(a);
  pattern.push({group, along.dst, along.src});
  const std::vector<int64_t> wanted = offsets_of(pattern, Side::src);
  std::vector<int64_t> needed = wanted;
  std::ranges::sort(needed);

  shuffles_.resize(wanted.size() / 16);
  for (size_t i = 0; i < shuffles_.size(); ++i) {
    shuffles_[i].dst_offset = static_cast<int64_t>(i) * 16;
    if (!cover(&wanted[i * 16], needed, shuffles_[i])) return false;
  }
  repeat_ = {along.extent / group, along.dst * group, along.src * group};
  last_ = {along.extent % group != 0 ? 1 : 0, along.dst * (along.extent - group),
           along.src * (along.extent - group)};
  for (int k = axis; k >= 0; --k) around_.erase(k);
  method_ = Method::shuffle;
  return true;
}

void TileGather::use_pieces() {
  repeat_ = {1, 0, 0};
  if (around_.rank == 0) return;
  const auto axes = around_.axes();
  // Among long axes the first wins, since its stores are the closest together.
  const auto capped = [](const Axis& a) { return std::min(a.extent, 4 * min_loop); };
  const auto longest = std::ranges::max_element(axes, {}, capped);
  if (longest->extent >= 2 * min_loop || unit_ > 16) {
    repeat_ = {longest->extent, longest->dst, longest->src};
    around_.erase(static_cast<int>(longest - axes.begin()));
    return;
  }
  Layout inner;
  while (around_.rank > 0 && inner.count() * around_.axis[0].extent <= max_table_entries) {
    inner.push(around_.axis[0]);
    around_.erase(0);
  }
  src_offsets_ = offsets_of(inner, Side::src);
  dst_offsets_ = offsets_of(inner, Side::dst);
  method_ = Method::table;
}

void TileGather::operator()(std::byte* buffer, const std::byte* src,
                            FunctionRef<void(int64_t)> pause) const {
  int64_t gathered = 0;
  const int64_t interval = (method_ == Method::transpose ? block_bytes : stretch_bytes) * 3 / 4;
  int64_t next_pause = interval;
  const auto count = [&](int64_t bytes) {
    gathered += bytes;
    if (gathered < next_pause) return;
    next_pause = gathered + interval;
    pause(gathered);
  };
  const auto around = [&](auto inner) {
    for_each_offset(around_.axes(), 0, 0,
                    [=](int64_t to, int64_t from) { inner(buffer + to, src + from); });
  };
  // Calls `inner` for stretches of `repeat_`, each of whose steps gathers `bytes`.
  const auto in_stretches = [&](int64_t bytes, auto inner) {
    const int64_t usual = std::max(stretch_bytes / bytes, bytes > 256 ? 1 : min_repeats);
    around([&](std::byte* to, const std::byte* from) {
      Repeat stretch = repeat_;
      for (int64_t first = 0; first < repeat_.count; first += stretch.count) {
        stretch.count = repeat_.count - first < usual * 3 / 2 ? repeat_.count - first : usual;
        inner(to + first * stretch.dst_step, from + first * stretch.src_step, stretch);
        count(stretch.count * bytes);
      }
    });
  };
  const int64_t* const dst_offsets = dst_offsets_.data();
  const int64_t* const src_offsets = src_offsets_.data();
  switch (method_) {
    case Method::transpose: {
      const auto transpose = simd_loops().transpose[std::countr_zero(static_cast<uint64_t>(unit_))];
      return around([&](std::byte* to, const std::byte* from) {
        for (const Block& b : blocks_) {
          transpose(to + b.row * unit_, from + b.column * unit_,
                    {src_offsets + b.row, b.rows, dst_offsets + b.column, b.columns});
          count(b.rows * b.columns * unit_);
        }
      });
    }
    case Method::shuffle: {
      const auto all = [this, run = simd_loops().shuffle](std::byte* to, const std::byte* from,
                                                          Repeat repeat) {
        for (const Shuffle& shuffle : shuffles_) run(to, from, shuffle, repeat);
      };
      in_stretches(16 * std::ssize(shuffles_), all);
      if (last_.count == 0) return;
      return around([&](std::byte* to, const std::byte* from) {
        all(to + last_.dst_step, from + last_.src_step, last_);
      });
    }
    case Method::strided:
      return with_piece_mover(unit_, [&](auto move) {
        in_stretches(unit_, [move](std::byte* to, const std::byte* from, Repeat repeat) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < repeat.count; ++i)
            move(to + i * repeat.dst_step, from + i * repeat.src_step);
        });
      });
    case Method::table:
      return with_piece_mover(unit_, [&, entries = std::ssize(src_offsets_)](auto move) {
        around([=, this](std::byte* to, const std::byte* from) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < entries; ++i) move(to + dst_offsets[i], from + src_offsets[i]);
          count(entries * unit_);
        });
      });
  }
}

}  // namespace ndcopy::detail
