// Four ways to gather a tile, best first:
//
//   transpose  Some axes are dense in the source and others in the buffer: squares of 16 bytes a
//              side turn in registers.
//   shuffle    A short pattern repeats along one axis (channels, flips, steps): each 16 output
//              bytes are picked from a few loads.
//   strided    A plain loop along the longest axis.
//   table      A list of offsets, where every axis is short.
#include "backends/host/gather.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "backends/host/pieces.hpp"

namespace ndcopy::detail {
namespace {

/// A smaller matrix does not pay for the call.
constexpr int64_t min_matrix_bytes = 256;
constexpr int64_t max_pattern_bytes = 256;
/// A shorter inner loop is mostly overhead.
constexpr int64_t min_loop = 8;
constexpr int64_t max_table_entries = 256;

std::vector<int64_t> offsets_of(const Layout& axes, Side side) {
  std::vector<int64_t> offsets;
  offsets.reserve(static_cast<size_t>(axes.count()));
  for_each_offset(axes.axes(), 0, 0, [&](int64_t dst, int64_t src) {
    offsets.push_back(side == Side::dst ? dst : src);
  });
  return offsets;
}

/// Moves the axis that continues a dense run of `bytes` on `side` from `rest` to `taken`.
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

/// The bytes around `wanted` among the sorted `needed` that have no gap of 16 or more. Such a gap
/// is never read, which keeps every load on pages that hold an element.
Interval stretch_around(const std::vector<int64_t>& needed, int64_t wanted) {
  auto low = std::ranges::lower_bound(needed, wanted);
  auto high = low;
  while (low != needed.begin() && *low - *(low - 1) <= 16) --low;
  while (high + 1 != needed.end() && *(high + 1) - *high <= 16) ++high;
  return {*low, *high + 1};
}

/// Covers the 16 source offsets in `wanted` with loads, lowest first.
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
  if (!try_transpose() && !try_shuffle()) use_pieces();
}

bool TileGather::try_transpose() {
  if (unit_ > 16 || !std::has_single_bit(static_cast<uint64_t>(unit_))) return false;
  Layout rest = around_;
  Layout rows;
  Layout columns;
  int64_t down = unit_;
  int64_t across = unit_;
  const auto grow_down = [&] { return extend_run(rest, rows, Side::dst, down); };
  const auto grow_across = [&] { return extend_run(rest, columns, Side::src, across); };
  while (down < across ? grow_down() || grow_across() : grow_across() || grow_down()) {
  }
  if (down < 16 || across < 16 || down * across < min_matrix_bytes * unit_) return false;
  src_offsets_ = offsets_of(rows, Side::src);
  dst_offsets_ = offsets_of(columns, Side::dst);
  around_ = rest;
  method_ = Method::transpose;
  return true;
}

bool TileGather::try_shuffle() {
  if (unit_ >= 8) return false;
  int64_t pattern = unit_;
  for (int k = 0; k < around_.rank && around_.axis[k].dst == pattern; ++k) {
    // The fewest indices that give whole output vectors, and then more, which give the loads room.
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
  const auto longest = std::ranges::max_element(axes, {}, &Axis::extent);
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

void TileGather::operator()(std::byte* buffer, const std::byte* src) const {
  const auto around = [&](auto inner) {
    for_each_offset(around_.axes(), 0, 0,
                    [=](int64_t to, int64_t from) { inner(buffer + to, src + from); });
  };
  const int64_t* const dst_offsets = dst_offsets_.data();
  const int64_t* const src_offsets = src_offsets_.data();
  const int64_t entries = std::ssize(src_offsets_);
  switch (method_) {
    case Method::transpose: {
      const auto transpose = simd_loops().transpose[std::countr_zero(static_cast<uint64_t>(unit_))];
      const Transposition matrix{src_offsets, entries, dst_offsets, std::ssize(dst_offsets_)};
      return around([&](std::byte* to, const std::byte* from) { transpose(to, from, matrix); });
    }
    case Method::shuffle:
      return around([&, run = simd_loops().shuffle](std::byte* to, const std::byte* from) {
        for (const Shuffle& shuffle : shuffles_) {
          run(to, from, shuffle, repeat_);
          if (last_.count != 0) run(to + last_.dst_step, from + last_.src_step, shuffle, last_);
        }
      });
    case Method::strided:
      return with_piece_mover(unit_, [&](auto move) {
        around([move, repeat = repeat_](std::byte* to, const std::byte* from) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < repeat.count; ++i)
            move(to + i * repeat.dst_step, from + i * repeat.src_step);
        });
      });
    case Method::table:
      return with_piece_mover(unit_, [&](auto move) {
        around([=](std::byte* to, const std::byte* from) {
#pragma GCC unroll 4
          for (int64_t i = 0; i < entries; ++i) move(to + dst_offsets[i], from + src_offsets[i]);
        });
      });
  }
}

}  // namespace ndcopy::detail
