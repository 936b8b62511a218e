#include "plan/gpu/tile_grid.hpp"

#include <algorithm>
#include <cstdlib>

namespace ndcopy::detail {
namespace {

std::span<GridAxis> grid_of(TileParams& p) { return std::span{p.grid}.first(p.grid_rank); }

/// Shortens `axis` to `tiles` tiles, and returns the axis along which such strips repeat. The last
/// strip steps back as a whole.
GridAxis cut_into_strips(GridAxis& axis, int64_t tiles) {
  GridAxis strips = axis;
  strips.tiles = Divider::of(static_cast<U32>(ceil_div(axis.tiles.divisor, tiles)));
  strips.step = static_cast<U32>(tiles * axis.step);
  axis.tiles = Divider::of(static_cast<U32>(tiles));
  axis.last_start = strips.step - axis.step;
  strips.last_start -= axis.last_start;
  return strips;
}

/// After a long sweep along the first axis, the cache has lost the rest of the source's lines. The
/// tiles that continue the source's runs therefore follow after each strip of that axis.
void sweep_in_strips(const Layout& layout, const TileShape& shape, bool combining,
                     const GpuModel& gpu, TileParams& p) {
  if (shape.src.next < 0) return;
  const std::span grid = grid_of(p);
  const auto across = std::ranges::find(grid, layout.axis[shape.src.next].dst, &GridAxis::dst);
  if (across == grid.begin() || across == grid.end()) return;
  const int64_t tile_bytes = shape.elements * std::max(layout.dst_size, layout.src_size);
  const int64_t tiles = grid[0].tiles.divisor;
  if (tiles * tile_bytes <= gpu.max_sweep_bytes) return;
  if (combining && across->tiles.divisor * tile_bytes > gpu.max_sweep_bytes) return;
  // A tally can tell only of a step back within one tile.
  const int64_t strips = combining ? tiles : ceil_div(tiles * tile_bytes, gpu.strip_bytes);
  std::rotate(grid.begin() + 1, across, across + 1);
  std::copy_backward(grid.begin() + 2, grid.end(), p.grid + ++p.grid_rank);
  p.grid[2] = cut_into_strips(grid[0], ceil_div(tiles, strips));
}

}  // namespace

void describe_grid(const Layout& layout, const TileShape& shape, std::span<const U32> tallies,
                   bool combining, const GpuModel& gpu, TileParams& p) {
  p.grid_rank = 0;
  for (int k = 0; k < layout.rank; ++k) {
    const Axis& a = layout.axis[k];
    const int64_t tiles = ceil_div(a.extent, shape.extent[k]);
    if (tiles == 1) continue;
    p.grid[p.grid_rank++] = {Divider::of(static_cast<U32>(tiles)),
                             static_cast<U32>(shape.extent[k]),
                             static_cast<U32>(a.extent - shape.extent[k]),
                             tallies[k],
                             a.dst,
                             a.src};
  }
  // Blocks that run together should be neighbours on both sides, in the destination first.
  std::ranges::sort(grid_of(p), {}, [&](const GridAxis& a) {
    if (shape.dst.next >= 0 && a.dst == layout.axis[shape.dst.next].dst) return I64{0};
    return std::min(a.dst, std::abs(a.src)) * a.step;
  });
  sweep_in_strips(layout, shape, combining, gpu, p);
  p.tiles = 1;
  for (const GridAxis& a : grid_of(p)) p.tiles *= a.tiles.divisor;
}

bool may_fetch_widely(const Layout& layout, const TileShape& shape, const GpuModel& gpu,
                      const TileParams& p) {
  const int64_t long_run = 16 * gpu.wide_fetch_bytes;
  if (layout.count() * layout.src_size <= gpu.max_reuse_distance_bytes ||
      shape.src.bytes > 2 * gpu.wide_fetch_bytes || run_bytes(layout, Side::src) < long_run)
    return false;
  int64_t distance = shape.elements * layout.src_size;
  for (const GridAxis& a : std::span{p.grid}.first(p.grid_rank)) {
    if (std::abs(a.src) * a.step < long_run && distance > gpu.max_reuse_distance_bytes)
      return false;
    distance *= a.tiles.divisor;
  }
  return true;
}

}  // namespace ndcopy::detail
