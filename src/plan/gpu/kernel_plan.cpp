#include "plan/gpu/kernel_plan.hpp"

#include <algorithm>
#include <cstring>

#include "plan/gpu/tile_launch.hpp"
#include "plan/gpu/tuned_op.hpp"
#include "types/kinds.hpp"

namespace ndcopy::detail {
namespace {

/// A misaligned source run takes about this many bytes of vectors beyond its own.
constexpr int64_t misaligned_run_slack = 20;

/// Whether each group of `lanes` elements along the rows is aligned to its size on both sides.
bool is_aligned(const Layout& layout, int64_t lanes, uintptr_t dst, uintptr_t src) {
  const auto side_is = [&](Side side, uintptr_t base) {
    return address_bits(layout.outer_axes(), side, base + layout.offset(side)) %
               (layout.size(side) * lanes) ==
           0;
  };
  return layout.row_length() % lanes == 0 && side_is(Side::dst, dst) && side_is(Side::src, src);
}

/// Returns the operation by width that does `op`, or else `generic`.
OpId op_by_width(ElementOp op, const GpuModel& gpu) {
  // These kernels saturate an 8-bit float as they convert to it.
  if (is_8_bit_float(op.dst)) op.saturate = false;
  if (!is_plain(op) || !gpu.has_kernels_for_all_types) return OpId::generic;
  if (op.combines()) return OpId::combine_by_width;
  return op.dst != op.src ? OpId::convert_by_width : OpId::generic;
}

/// Returns the fastest operation of the GPU's kernels that converts or combines as `op` says.
OpId converting_op(const Layout& layout, const ElementOp& op, const GpuModel& gpu) {
  const OpId tuned = tuned_op(op, layout.src_size);
  return tuned != OpId::generic ? tuned : op_by_width(op, gpu);
}

KernelId kernel_of(Family family, OpId op, const Layout& layout) {
  return {family, op, static_cast<U8>(layout.dst_size), static_cast<U8>(layout.src_size)};
}

void describe_elements(const Layout& layout, const ElementOp& op, KernelId id, uintptr_t dst,
                       uintptr_t src, KernelLaunch& launch) {
  ElementParams& p = launch.params.elements;
  p.dst = dst + layout.dst_offset;
  p.src = src + layout.src_offset;
  p.count = static_cast<U32>(layout.count());
  p.op = op;
  p.rank = describe_walk(layout.axes(), p.axes);
  launch.id = id;
  launch.blocks = static_cast<U32>(ceil_div(p.count, int64_t{block_threads} * loads_per_thread));
  launch.shared_bytes = 0;
}

/// Fills in `p`, which is part of `launch`, and the size of the launch. A slot has `slot_bytes` of
/// the destination.
void describe_rows(const Layout& layout, int64_t slot_bytes, const GpuModel& gpu, uintptr_t dst,
                   uintptr_t src, RowParams& p, KernelLaunch& launch) {
  const Interval readable = layout.span(Side::src);
  p.dst = dst + layout.dst_offset;
  p.src = src + layout.src_offset;
  p.readable = {src + readable.begin, src + readable.end};
  p.row_length = static_cast<int>(layout.row_length());
  // Rows start at the first one's place in its slot, plus any multiple of the strides' alignment.
  const int64_t step = alignment_of(address_bits(layout.outer_axes(), Side::dst, 0), slot_bytes);
  const int64_t max_lead = slot_bytes - step + static_cast<int64_t>(p.dst % step);
  const int64_t slots_per_row = ceil_div(p.row_length * layout.dst_size + max_lead, slot_bytes);
  p.slots_per_row = Divider::of(static_cast<U32>(slots_per_row));
  p.slots = static_cast<U32>(layout.count() / layout.row_length() * slots_per_row);
  p.rank = describe_walk(layout.outer_axes(), p.axes);
  p.fetches_ends =
      gpu.prefetches_destination && run_bytes(layout, Side::dst) == p.row_length * layout.dst_size;
  launch.blocks =
      static_cast<U32>(ceil_div(p.slots, int64_t{block_threads} * row_slots_per_thread));
  launch.shared_bytes = 0;
}

TileLimits tile_limits(const Layout& layout, const GpuModel& gpu, uintptr_t dst, uintptr_t src) {
  TileLimits limits = gpu.aligned_tile;
  if (!run_starts_align(layout, Side::dst, dst, gpu.sector_bytes)) {
    limits = layout.dst_size < 4 ? gpu.narrow_ragged_tile : gpu.ragged_tile;
    if (run_bytes(layout, Side::dst) <= gpu.max_gapped_piece_bytes) limits = gpu.gapped_tile;
  }
  if (!run_starts_align(layout, Side::src, src, vector_bytes)) {
    limits.src_slack = misaligned_run_slack;
  }
  return limits;
}

/// Tiles pay when they gather more of the source in one piece than an element has.
bool try_tiles(const Layout& layout, OpId op, const GpuModel& gpu, bool forced, uintptr_t dst,
               uintptr_t src, KernelLaunch& launch) {
  if (!forced && layout.count() < gpu.min_tiled_elements) return false;
  launch.id = kernel_of(Family::tiles, op, layout);
  TileLimits limits = tile_limits(layout, gpu, dst, src);
  // Padding and tables can push a tile of very short runs out of shared memory; half of it fits.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const TileShape shape = choose_tile(layout, limits);
    if (!forced && shape.src.bytes < std::max<int64_t>(2 * layout.src_size, 8)) return false;
    if (describe_tiles(layout, shape, gpu, dst, src, launch)) return true;
    limits.target_bytes /= 2;
    limits.max_bytes /= 2;
  }
  return false;
}

/// Whether a move, walked in the destination's order, would read long source runs in smaller pieces
/// than memory delivers best. That loses up to 5% on an H100.
bool scatters_source(const Layout& bytes, const GpuModel& gpu) {
  const int64_t row = bytes.row_length();
  return row >= gpu.min_aligned_row_bytes && row < 2 * gpu.wide_fetch_bytes &&
         row != gpu.wide_fetch_bytes && bytes.count() > gpu.max_reuse_distance_bytes &&
         !has_one_order(bytes) && run_bytes(bytes, Side::src) >= 4 * row;
}

/// Whether misaligned rows are long enough to be converted faster without tiles.
bool suits_converting_rows(const Layout& layout, const GpuModel& gpu) {
  const int64_t wider = std::max(layout.dst_size, layout.src_size);
  return layout.row_length() * wider >=
         (wider == 1 ? gpu.min_converted_byte_row_bytes : gpu.min_converted_row_bytes);
}

}  // namespace

int describe_walk(std::span<const Axis> axes, WalkAxis* out) {
  out[0] = {Divider::of(1), 0, 0};
  int rank = 0;
  for (const Axis& a : axes) {
    if (a.extent > 1) out[rank++] = {Divider::of(static_cast<U32>(a.extent)), a.dst, a.src};
  }
  return std::max(rank, 1);
}

void plan_fill_kernel(const Layout& bytes, const GpuModel& gpu, uintptr_t dst,
                      std::span<const std::byte, vector_bytes> pattern, KernelLaunch& launch) {
  launch.id = {Family::fill, OpId::generic};
  std::memcpy(launch.params.fill.pattern, pattern.data(), pattern.size());
  describe_rows(bytes, vector_bytes, gpu, dst, 0, launch.params.fill.rows, launch);
}

bool has_row_kernel(const Layout& layout, const ElementOp& op, const GpuModel& gpu, uintptr_t dst,
                    uintptr_t src) {
  return converting_op(layout, op, gpu) != OpId::generic &&
         is_aligned(layout, lanes_per_vector(layout.dst_size, layout.src_size), dst, src);
}

Choice plan_kernel(const Layout& layout, const ElementOp& op, const GpuModel& gpu, uintptr_t dst,
                   uintptr_t src, Route wanted, KernelLaunch& launch) {
  const bool automatic = wanted == Route::automatic;
  const auto choice = [&](Route route, const char* reason) {
    return Choice{route, route == wanted ? forced_reason : reason};
  };

  const int64_t width = op.is_move() ? move_width(layout, dst, src) : 1;
  const Layout scalars = widened(layout, width);
  OpId id = move_op(width);
  if (!op.is_move()) {
    id = is_aligned(layout, 1, dst, src) ? converting_op(layout, op, gpu) : OpId::generic;
  }
  if (id == OpId::generic) {
    if (!automatic && wanted != Route::elements) {
      refuse_route(wanted, "only the element kernel has this conversion at this alignment");
    }
    describe_elements(layout, op, {Family::elements, id}, dst, src, launch);
    return choice(Route::elements, "this conversion, or its alignment, takes the generic kernel");
  }

  const int64_t row_bytes = scalars.row_length() * std::min(scalars.dst_size, scalars.src_size);
  const bool one_row = layout.outer_axes().empty();
  const int64_t lanes = lanes_per_vector(scalars.dst_size, scalars.src_size);
  const bool rows_allowed = automatic || wanted == Route::rows;
  if (automatic && id == OpId::move16 && scatters_source(layout, gpu) &&
      try_tiles(scalars, id, gpu, false, dst, src, launch)) {
    return choice(Route::tiles, "short rows change their order, so tiles gather them");
  }
  if (rows_allowed && is_aligned(scalars, lanes, dst, src) &&
      (!automatic || one_row || row_bytes >= gpu.min_aligned_row_bytes)) {
    const Family family = lanes > 1 || is_by_width(id) ? Family::vectors : Family::elements;
    describe_elements(widened(scalars, lanes), op, kernel_of(family, id, scalars), dst, src,
                      launch);
    return choice(Route::rows, "both sides share rows of whole aligned vectors");
  }
  if (rows_allowed && op.is_move() &&
      (!automatic || one_row || row_bytes >= gpu.min_ragged_row_bytes)) {
    launch.id = {Family::rows, OpId::move1};
    describe_rows(layout, vector_bytes, gpu, dst, src, launch.params.rows, launch);
    return choice(Route::rows, "both sides share rows, which are realigned in registers");
  }
  if (const OpId by_width = op_by_width(op, gpu);
      rows_allowed && by_width != OpId::generic && lanes > 1 &&
      (!automatic || one_row || suits_converting_rows(layout, gpu))) {
    ConvertingRowParams& p = launch.params.converting_rows;
    launch.id = kernel_of(Family::converting_rows, by_width, layout);
    p.op = op;
    const int64_t slot_bytes = lanes_per_pack(layout.dst_size, layout.src_size) * layout.dst_size;
    describe_rows(layout, slot_bytes, gpu, dst, src, p.rows, launch);
    return choice(Route::rows, "both sides share rows, which are converted in aligned groups");
  }
  if ((automatic || wanted == Route::tiles) &&
      try_tiles(scalars, id, gpu, !automatic, dst, src, launch)) {
    launch.params.tiles.op = op;
    return choice(Route::tiles,
                  "shared rows are short or absent, so tiles pass through shared memory");
  }
  // Latency or wasted sectors bound such a copy, so it has no kernels by width.
  describe_elements(scalars, op, {Family::elements, is_by_width(id) ? OpId::generic : id}, dst, src,
                    launch);
  return choice(Route::elements, "the copy is small, or its source has no runs to gather");
}

}  // namespace ndcopy::detail
