#pragma once

#include <array>

#include "layout/layout.hpp"

namespace ndcopy::detail {

struct TileLimits {
  int64_t target_bytes;   // Growth stops here,
  int64_t max_bytes;      // or here where that takes in a whole axis.
  int64_t max_runs;       // On either side.
  int64_t granule;        // Runs end on a multiple of these bytes where that costs little.
  int64_t dst_weight;     // Per cent: how long destination runs should be beside source runs.
  int64_t min_run_bytes;  // Until both sides have runs this long, they grow alike.
  int64_t src_slack = 0;  // Bytes that a source run may take beyond its own.
};

/// One side of a tile: pieces of memory that are all alike.
struct Runs {
  uint64_t axes = 0;  // Bit k: axis k lies within the run.
  int64_t bytes = 0;  // From the lowest to past the highest byte, gaps included.
  int64_t count = 1;
  int next = -1;  // The axis whose growth would lengthen the run, if there is one.

  [[nodiscard]] bool holds(int axis) const { return (axes >> axis & 1U) != 0; }
};

/// How many indices of each axis a tile takes. Destination runs are dense; source runs may have
/// small gaps, run backwards and repeat.
struct TileShape {
  std::array<int64_t, max_axes> extent;
  int64_t elements = 1;
  Runs dst;
  Runs src;
};

/// Whether the dense runs of one side at this base all start on a multiple of `bytes`.
bool run_starts_align(const Layout& layout, Side side, uintptr_t base, int64_t bytes);

TileShape choose_tile(const Layout& layout, const TileLimits& limits);

}  // namespace ndcopy::detail
