// Puts the tiles of a launch in the order in which blocks take them.
#pragma once

#include <span>

#include "kernels/params.hpp"
#include "plan/machine.hpp"

namespace ndcopy::detail {

/// Fills in `p.grid`, `p.grid_rank` and `p.tiles`. `tallies` has the `GridAxis::tally` of each axis
/// of the layout.
void describe_grid(const Layout& layout, const TileShape& shape, std::span<const U32> tallies,
                   bool combining, const GpuModel& gpu, TileParams& p);

/// Wide fetches pay for short runs of a source that is not in the cache, if the tiles of `p.grid`
/// that want the rest of each come soon.
bool may_fetch_widely(const Layout& layout, const TileShape& shape, const GpuModel& gpu,
                      const TileParams& p);

}  // namespace ndcopy::detail
