// Grows a tile from one element by doubling whichever side has the shorter run, then evens out the
// axes that it cuts, because the last tile along such an axis repeats part of its neighbour.
#include "plan/tile_shape.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace ndcopy::detail {
namespace {

/// A source gap below one 32-byte sector is fetched anyway, so reading through it is free. It also
/// cannot hold a whole page.
constexpr int64_t max_gap_bytes = 31;

/// Pieces of the destination this close together share a page of DRAM, and so belong in one tile.
constexpr int64_t max_dst_gap_bytes = 256;

/// What a tile costs before its first element, as a share of a full one. Fitted on an H100.
constexpr double fixed_cost = 0.15;

class TileGrower {
 public:
  TileGrower(const Layout& layout, const TileLimits& limits) : layout_(layout), limits_(limits) {
    for (int k = 0; k < layout.rank; ++k) {
      shape_.extent[k] = 1;
      int place = k;
      for (; place > 0 && src_step(by_src_[place - 1]) > src_step(k); --place) {
        by_src_[place] = by_src_[place - 1];
      }
      by_src_[place] = k;
    }
    measure();
  }

  TileShape grow() {
    while (footprint() * 4 <= limits_.target_bytes * 3 && grow_once()) {
    }
    for (int k = 0; k < layout_.rank; ++k) even_out(k);
    // Small gaps in the destination guide growth, for locality, but must never be written.
    shape_.dst = runs_of(Side::dst, true);
    return shape_;
  }

 private:
  [[nodiscard]] int64_t src_step(int k) const { return std::abs(layout_.axis[k].src); }
  [[nodiscard]] bool is_whole(int k) const { return shape_.extent[k] == layout_.axis[k].extent; }
  [[nodiscard]] int64_t footprint() const {
    return std::max(shape_.src.bytes * shape_.src.count,
                    shape_.elements * std::max(layout_.dst_size, layout_.src_size));
  }

  [[nodiscard]] Runs runs_of(Side side, bool dense) const {
    Runs runs{.bytes = layout_.size(side)};
    bool open = true;
    for (int place = 0; place < layout_.rank; ++place) {
      const int k = side == Side::dst ? place : by_src_[place];
      const int64_t step = std::abs(layout_.axis[k].stride(side));
      open = open &&
             (dense ? step == runs.bytes
                    : step <= runs.bytes + (side == Side::dst ? max_dst_gap_bytes : max_gap_bytes));
      if (!open) {
        runs.count *= shape_.extent[k];
        continue;
      }
      runs.axes |= uint64_t{1} << k;
      runs.bytes += (shape_.extent[k] - 1) * step;
      if (step != 0 && !is_whole(k)) {
        runs.next = k;
        open = false;
      }
    }
    return runs;
  }

  void measure() {
    shape_.dst = runs_of(Side::dst, false);
    shape_.src = runs_of(Side::src, false);
    shape_.elements = 1;
    for (int k = 0; k < layout_.rank; ++k) shape_.elements *= shape_.extent[k];
  }

  bool try_extent(int k, int64_t extent) {
    const int64_t before = std::exchange(shape_.extent[k], extent);
    measure();
    if (footprint() + shape_.src.count * limits_.src_slack <= limits_.max_bytes &&
        std::max(shape_.dst.count, shape_.src.count) <= limits_.max_runs) {
      return true;
    }
    shape_.extent[k] = before;
    measure();
    return false;
  }

  bool try_doubling(int k) {
    if (k < 0 || is_whole(k)) return false;
    const int64_t whole = layout_.axis[k].extent;
    const int64_t doubled = 2 * shape_.extent[k];
    return (whole < 2 * doubled && try_extent(k, whole)) ||
           (doubled < whole && try_extent(k, doubled));
  }

  bool grow_once() {
    const bool both_long = std::min(shape_.dst.bytes, shape_.src.bytes) >= limits_.min_run_bytes;
    const bool dst_first =
        shape_.dst.bytes * 100 <= shape_.src.bytes * (both_long ? limits_.dst_weight : 100);
    const int first = dst_first ? shape_.dst.next : shape_.src.next;
    const int second = dst_first ? shape_.src.next : shape_.dst.next;
    if (try_doubling(first) || try_doubling(second)) return true;
    if (first >= 0 || second >= 0) return false;
    for (int k = 0; k < layout_.rank; ++k) {
      if (!is_whole(k)) return try_doubling(k);
    }
    return false;
  }

  /// What cutting axis `k` into tiles of `extent` costs, in bytes for each run that it ends. Ends
  /// within a granule waste part of it, and a written sector that is shared must be merged.
  [[nodiscard]] int64_t cut_cost(int k, int64_t extent, Side side) const {
    const auto length = static_cast<uint64_t>(extent * layout_.axis[k].stride(side));
    const int64_t alignment = alignment_of(length, limits_.granule);
    if (alignment == limits_.granule) return 0;
    return alignment >= 32 ? limits_.granule / alignment * 8 : (side == Side::dst ? 128 : 48);
  }

  /// Among nearby extents, takes the one that repeats least and cuts best.
  void even_out(int k) {
    const int64_t whole = layout_.axis[k].extent;
    const int64_t grown = shape_.extent[k];
    if (grown == 1 || whole == grown || whole > 64 * grown) return;
    const bool ends_run[] = {shape_.dst.next == k, shape_.src.next == k};
    const auto cost = [&](int64_t extent) {
      // In indices of the axis; each tile has a fixed cost too.
      double tile = static_cast<double>(extent) + static_cast<double>(grown) * fixed_cost;
      for (const Side side : {Side::dst, Side::src}) {
        if (!ends_run[static_cast<int>(side)] || extent == whole) continue;
        tile += static_cast<double>(cut_cost(k, extent, side)) /
                static_cast<double>(std::abs(layout_.axis[k].stride(side)));
      }
      // Threads keep their place in a long run only if it divides into equal parts.
      if (ends_run[0] && extent > 64 && extent % 8 != 0 && shape_.dst.bytes > 2048) tile *= 1.2;
      return tile * static_cast<double>(ceil_div(whole, extent));
    };
    const int64_t fewest = std::max<int64_t>(whole / grown, 1);
    double best = cost(grown);
    for (int64_t tiles = fewest; tiles < fewest + 3; ++tiles) {
      int64_t tried = 0;
      for (int64_t multiple = 1; multiple <= std::min(grown, limits_.granule); multiple *= 2) {
        const int64_t extent = std::min(round_up(ceil_div(whole, tiles), multiple), whole);
        if (std::exchange(tried, extent) == extent) continue;
        if (const double price = cost(extent); price < best && try_extent(k, extent)) best = price;
      }
    }
  }

  const Layout& layout_;
  const TileLimits& limits_;
  std::array<int, max_axes> by_src_;
  TileShape shape_;
};

}  // namespace

bool run_starts_align(const Layout& layout, Side side, uintptr_t base, int64_t bytes) {
  // Short axes at the front of a run stay whole in any tile, so no run starts along them.
  Layout rest = layout;
  for (int64_t run = layout.size(side); run < bytes;) {
    const auto axes = rest.axes();
    const auto next = std::ranges::find(axes, run, [&](const Axis& a) { return a.stride(side); });
    if (next == axes.end()) break;
    run *= next->extent;
    rest.erase(static_cast<int>(next - axes.begin()));
  }
  return address_bits(rest.axes(), side, base + layout.offset(side)) % bytes == 0;
}

TileShape choose_tile(const Layout& layout, const TileLimits& limits) {
  return TileGrower{layout, limits}.grow();
}

}  // namespace ndcopy::detail
