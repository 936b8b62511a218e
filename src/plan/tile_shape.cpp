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
      open = open && (dense ? step == runs.bytes : step <= runs.bytes + max_gap_bytes);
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
    if (footprint() <= limits_.max_bytes &&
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
    return (whole < 2 * doubled && try_extent(k, whole)) || (doubled < whole && try_extent(k, doubled));
  }

  bool grow_once() {
    const bool dst_first = shape_.dst.bytes * 100 <= shape_.src.bytes * limits_.dst_weight;
    const int first = dst_first ? shape_.dst.next : shape_.src.next;
    const int second = dst_first ? shape_.src.next : shape_.dst.next;
    if (try_doubling(first) || try_doubling(second)) return true;
    if (first >= 0 || second >= 0) return false;
    for (int k = 0; k < layout_.rank; ++k) {
      if (!is_whole(k)) return try_doubling(k);
    }
    return false;
  }

  /// The indices of axis `k` that make a whole granule, on each side whose run it ends.
  [[nodiscard]] int64_t granule_of(int k) const {
    int64_t indices = 1;
    for (const Side side : {Side::dst, Side::src}) {
      if ((side == Side::dst ? shape_.dst : shape_.src).next != k) continue;
      const auto stride = static_cast<uint64_t>(layout_.axis[k].stride(side));
      indices = std::max(indices, limits_.granule / alignment_of(stride, limits_.granule));
    }
    return indices;
  }

  /// Among a few nearby extents, takes the one that repeats least. Smaller tiles and runs that end
  /// within a granule count as some repetition too.
  void even_out(int k) {
    const int64_t whole = layout_.axis[k].extent;
    const int64_t grown = shape_.extent[k];
    if (grown == 1 || whole % grown == 0 || whole > 64 * grown) return;
    const int64_t granule = granule_of(k);
    const auto cost = [&](int64_t extent) {
      const int64_t ragged = extent % granule != 0 && extent != whole ? 8 * granule : 0;
      return ceil_div(whole, extent) * (16 * extent + 2 * grown + ragged);
    };
    const int64_t fewest = std::max<int64_t>(whole / grown, 1);
    for (int64_t tiles = fewest; tiles < fewest + 3; ++tiles) {
      const int64_t even = ceil_div(whole, tiles);
      for (const int64_t extent : {round_up(even, granule), even}) {
        if (extent <= whole && cost(extent) < cost(shape_.extent[k])) try_extent(k, extent);
      }
    }
  }

  const Layout& layout_;
  const TileLimits& limits_;
  std::array<int, max_axes> by_src_;
  TileShape shape_;
};

}  // namespace

TileShape choose_tile(const Layout& layout, const TileLimits& limits) {
  return TileGrower{layout, limits}.grow();
}

}  // namespace ndcopy::detail
