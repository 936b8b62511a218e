#include "plan/host/host_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "layout/problem.hpp"

namespace ndcopy::detail {
namespace {

/// Whether a move steps through a cached source in the destination's order, in a long loop over
/// pieces that are too wide for shuffles to gain. Tiles take two to three times as long on Zen 4.
bool is_cached_step(const Layout& layout, const HostModel& host) {
  constexpr int64_t min_piece_bytes = 4;
  constexpr int64_t min_loop = 16;
  const Interval source = layout.span(Side::src);
  return source.end - source.begin < host.min_streaming_bytes &&
         layout.row_length() >= min_piece_bytes && layout.outer_axes()[0].extent >= min_loop &&
         has_one_order(layout);
}

/// Whether a walk in the destination's order finds each line of the source still in the cache when
/// it returns for the next piece. Pieces of 8 bytes then move faster one by one than in vectors.
bool rereads_cached_lines(const Layout& layout, const HostModel& host) {
  constexpr int64_t min_piece_bytes = 8;
  constexpr int64_t min_loop = 8;
  const auto axes = layout.outer_axes();
  if (layout.row_length() < min_piece_bytes || axes[0].extent < min_loop) return false;
  const auto returning = std::ranges::find_if(
      axes.subspan(1), [&](const Axis& a) { return std::abs(a.src) < host.line_bytes; });
  if (returning == axes.end()) return false;
  const std::span inner{axes.begin(), returning};
  int64_t lines = 1;
  for (const Axis& a : inner) {
    lines *= ceil_div(a.extent * std::min(std::abs(a.src), host.line_bytes), host.line_bytes);
  }
  const int64_t bytes = lines * host.line_bytes;
  // The second-level cache is fast enough if each line gives several pieces at a time.
  if (2 * std::abs(axes[0].src) <= host.line_bytes) return bytes <= host.max_cached_bytes;
  // Otherwise the lines must fit the first level, as a tile does. Those that lie a power of two
  // apart have only a part of its sets.
  const int64_t step = alignment_of(address_bits(inner, Side::src, 0), 4 * kib);
  return lines * std::max(step, host.line_bytes) <= host.ragged_tile.target_bytes;
}

/// Whether a walk in the destination's order reads the source in order too, apart from repeats.
bool reads_in_order(const Layout& layout) {
  int64_t last = 0;
  for (const Axis& a : layout.axes()) {
    if (a.src != 0 && std::abs(a.src) < std::exchange(last, std::abs(a.src))) return false;
  }
  return true;
}

/// Whether the rows of a large copy are best written through the cache, like those of a small one.
bool has_unstreamed_rows(const Layout& layout, const ElementOp& op, const HostModel& host,
                         int64_t written, uintptr_t dst) {
  const UnstreamedLimits& limits = host.unstreamed;
  const int64_t row_bytes = layout.row_length() * layout.dst_size;
  if (row_bytes < host.line_bytes) return false;
  const bool is_short =
      row_bytes < (op.is_move() ? limits.moved_row_bytes : limits.converted_row_bytes);
  // Tiles join short rows that change their order into longer runs.
  const bool is_walked = row_bytes >= host.min_row_bytes || reads_in_order(layout);
  if (written < limits.output_bytes) return !op.is_move() || (is_short && is_walked);
  const uint64_t starts = address_bits(layout.outer_axes(), Side::dst, dst + layout.dst_offset);
  return is_short && is_walked && (starts | row_bytes) % host.line_bytes != 0;
}

/// `is_chunk` says that the layout is a part of a larger job, whose arrays are not cached.
Choice choose_route(const Layout& layout, const ElementOp& op, const HostModel& host, int64_t count,
                    bool fits_cache, bool is_chunk) {
  const int64_t row_bytes = layout.row_length() * layout.dst_size;
  const int64_t wider_row_bytes = layout.row_length() * std::max(layout.dst_size, layout.src_size);
  if (is_one_run(layout, op)) return {Route::dense, "both sides are one run"};
  if (row_bytes >= host.min_row_bytes) return {Route::rows, "both sides share long rows"};
  const bool has_useful_rows =
      layout.has_rows() && (op.is_move() || wider_row_bytes >= host.line_bytes);
  const Route walk = has_useful_rows ? Route::rows : Route::elements;
  if (count < host.min_tiled_pieces * layout.row_length()) return {walk, "the copy is small"};
  // A source that is read once for each run gains nothing from tiles, however large the copy.
  const int64_t repeated = row_bytes <= vector_bytes ? repeating_run_bytes(layout) : 0;
  if (repeated >= (fits_cache ? vector_bytes : 4 * host.line_bytes)) {
    return {walk, "each run of the destination repeats one element"};
  }
  if (fits_cache && wider_row_bytes >= host.line_bytes) {
    return {walk, "the copy goes through the cache, and its pieces are whole vectors"};
  }
  if (has_one_order(layout) && run_bytes(layout, Side::dst) < 4 * host.line_bytes) {
    return {walk, "both sides have one order and the destination has no long runs"};
  }
  if (fits_cache && !is_chunk && op.is_move() && is_cached_step(layout, host)) {
    return {walk, "the copy fits the cache, and both sides have one order"};
  }
  if (fits_cache && !is_chunk && op.is_move() && rereads_cached_lines(layout, host)) {
    return {walk, "the pieces are wide, and the source's lines stay in the cache"};
  }
  return {Route::tiles, "shared rows are short or absent, so tiles pass through the cache"};
}

/// A tile's buffer holds elements of the source, so a widening copy can take more of them. Its
/// destination runs need as many elements as those of a move, or the vector loops go unused.
TileLimits widening_tile(const Layout& layout, TileLimits limits) {
  const int64_t ratio = std::min<int64_t>(layout.dst_size / layout.src_size, 8);
  limits.target_bytes *= ratio;
  limits.max_bytes *= ratio;
  limits.dst_weight *= ratio;
  limits.min_run_bytes = 2 * vector_bytes;
  return limits;
}

TileShape choose_host_tile(const Layout& layout, const HostModel& host, const HostOptions& options,
                           const HostPlan& plan) {
  const TileShape small = choose_tile(layout, host.aligned_tile);
  if (std::max(small.src.count, small.dst.count) <= host.max_prefetched_runs) return small;
  if (options.job_bytes == 0 && layout.dst_size > layout.src_size) {
    return choose_tile(layout, widening_tile(layout, host.ragged_tile));
  }
  // Lines that must be read before they are written ask for long runs.
  if (plan.prefetches_dst || !run_starts_align(layout, Side::dst, options.dst, host.line_bytes)) {
    return choose_tile(layout, host.ragged_tile);
  }
  const auto is_short = [&](const Runs& runs) {
    return runs.next >= 0 && runs.bytes < host.aligned_tile.min_run_bytes;
  };
  if (!is_short(small.src) && !is_short(small.dst)) return small;
  TileLimits doubled = host.aligned_tile;
  doubled.target_bytes *= 2;
  doubled.max_bytes *= 2;
  return choose_tile(layout, doubled);
}

std::optional<Matrix> matrix_for_bands(const Layout& layout, const ElementOp& op,
                                       const HostModel& host, const HostOptions& options,
                                       const HostPlan& plan) {
  if (plan.streaming) return banded_matrix(layout, op.is_move(), options.dst, host.line_bytes);
  // Bands convert before they transpose, and tiles afterwards. The narrower type turns faster.
  if (!plan.prefetches_dst || op.reads_dst() || layout.dst_size > layout.src_size) {
    return std::nullopt;
  }
  return unstreamed_matrix(layout, op.is_move(), host.line_bytes);
}

std::shared_ptr<const HostTiling> choose_tiling(const Layout& layout, const ElementOp& op,
                                                const HostModel& host, const HostOptions& options,
                                                const HostPlan& plan) {
  if (const auto matrix = matrix_for_bands(layout, op, host, options, plan)) {
    return std::make_shared<const HostTiling>(BandedMatrix{*matrix, host.bands});
  }
  // The tiles of a cached move need no buffer, so they can be large.
  if (plan.is_cached && op.is_move()) {
    return std::make_shared<const HostTiling>(choose_tile(layout, host.ragged_tile));
  }
  return std::make_shared<const HostTiling>(choose_host_tile(layout, host, options, plan));
}

}  // namespace

int useful_threads(const HostModel& host, int64_t bytes, int64_t job_bytes, int available) {
  const bool are_busy = job_bytes >= host.min_shared_job_bytes;
  const int64_t shares = bytes / (are_busy ? host.bytes_per_busy_thread : host.bytes_per_thread);
  return static_cast<int>(std::clamp<int64_t>(shares, 1, available));
}

HostPlan plan_host(const Layout& layout, const ElementOp& op, const HostModel& host,
                   const HostOptions& options) {
  const int64_t count = layout.count();
  if (options.wanted == Route::dense && !is_one_run(layout, op)) {
    refuse_route(Route::dense, "the sides are not one run of equal elements");
  }
  const int64_t touched = count * std::max(layout.dst_size, layout.src_size);
  const int64_t written = options.job_bytes != 0 ? options.job_bytes : count * layout.dst_size;
  // DMA is slow on a slot that is in the cores' caches, so that is either streamed or demoted.
  const bool writes_ring = options.ring == Side::dst;
  const bool fits_cache = writes_ring
                              ? options.demotes_ring || written < host.min_shared_job_bytes
                              : written < host.min_streaming_bytes ||
                                    has_unstreamed_rows(layout, op, host, written, options.dst);
  const bool streaming = !fits_cache && !op.reads_dst();
  const Choice choice =
      options.wanted == Route::automatic
          ? choose_route(layout, op, host, count, fits_cache, options.job_bytes != 0)
          : Choice{options.wanted, forced_reason};
  const int threads = useful_threads(host, touched, options.job_bytes, options.threads);
  HostPlan plan{.choice = choice,
                .threads = threads,
                .streaming = streaming,
                .prefetches_dst = !streaming && options.job_bytes == 0,
                .tiling = nullptr,
                .is_cached = threads == 1 && options.job_bytes == 0 &&
                             touched <= host.max_cached_bytes && !op.reads_dst(),
                .demoted = options.demotes_ring ? options.ring : std::nullopt};
  if (choice.route == Route::tiles) plan.tiling = choose_tiling(layout, op, host, options, plan);
  return plan;
}

}  // namespace ndcopy::detail
