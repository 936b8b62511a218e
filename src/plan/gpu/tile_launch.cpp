// Lays a tile out in shared memory and divides its runs among the threads.
#include "plan/gpu/tile_launch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "plan/gpu/tile_grid.hpp"

namespace ndcopy::detail {
namespace {

/// The kernel packs a 16-bit shared offset and a signed 48-bit global one into a word.
constexpr int64_t max_global_offset = int64_t{1} << 46;
/// A shorter run of narrow elements is mostly ends, and is faster one element at a time.
constexpr int64_t min_word_run = 32;
/// Of tasks for one thread in a tile.
constexpr int64_t max_rounds = 6;

Divider divider(int64_t divisor) { return Divider::of(static_cast<U32>(divisor)); }

class TileDescriber {
 public:
  TileDescriber(const Layout& layout, const TileShape& shape, const GpuModel& gpu,
                TileParams& params)
      : layout_(layout),
        gpu_(gpu),
        shape_(shape),
        p_(params),
        lanes_(lanes_per_word(layout.dst_size)) {
    avoid_bank_conflicts();
    for (int k = 0; k < layout.rank; ++k) {
      tally_[k] = 0;
      if (layout.axis[k].extent % shape.extent[k] == 0) continue;
      if (overlapping_axes_ < max_overlapping_axes) tally_[k] = 1U << 16 * overlapping_axes_;
      ++overlapping_axes_;
    }
  }

  [[nodiscard]] int overlapping_axes() const { return overlapping_axes_; }

  /// Returns the bytes of shared memory that the elements take.
  int64_t place_source(uintptr_t src) {
    origin_ = 0;
    for (int k = 0; k < layout_.rank; ++k) {
      const int64_t stride = layout_.axis[k].src;
      in_shared_[k] = {static_cast<int>(shape_.src.holds(k) ? stride : 0), 0};
      if (shape_.src.holds(k) && stride < 0)
        origin_ -= static_cast<int>((shape_.extent[k] - 1) * stride);
    }
    p_.src = src + layout_.src_offset - origin_;

    const int64_t word = std::max<int64_t>(layout_.src_size, 4);
    int64_t used = shape_.src.bytes;
    p_.src_rank = 0;
    for (int k = 0; k < layout_.rank; ++k) {
      if (shape_.src.holds(k) || shape_.extent[k] == 1) continue;
      // Runs share no word, and stay congruent to their addresses. An odd number of words between
      // the elements of neighbouring threads spreads those over all banks.
      const int64_t stride = layout_.axis[k].src;
      int64_t pitch = used + word - layout_.src_size;
      pitch += (stride - pitch) & (word - 1);
      if (pitch / word % 2 == 0) pitch += word;
      const bool skewed = k == 0 && lanes_ > 1 && pitch * lanes_ / word % 2 == 0;
      in_shared_[k] = {static_cast<int>(pitch), static_cast<short>(skewed ? word : 0)};
      used += (shape_.extent[k] - 1) * pitch + (shape_.extent[k] - 1) / lanes_ * in_shared_[k].skew;
      p_.src_axes[p_.src_rank++] = tile_axis(k, shape_.extent[k], stride);
    }
    p_.src_run_bytes = static_cast<int>(shape_.src.bytes);
    p_.src_runs = static_cast<U32>(shape_.src.count);
    const int64_t lead = vector_bytes - run_alignment(Side::src, p_.src);
    p_.vectors_per_run = divider(ceil_div(shape_.src.bytes + lead, vector_bytes));
    return used + 2 * word;
  }

  void place_destination(uintptr_t dst, bool combining) {
    p_.dst = dst + layout_.dst_offset;
    // OpenCL's kernel combines only single elements.
    p_.as_words = (!combining || gpu_.has_kernels_for_all_types) && lanes_ > 1 &&
                  shape_.dst.bytes >= min_word_run * layout_.dst_size;
    const int64_t room = block_threads * (p_.as_words ? lanes_ : 1);

    int64_t length = 1;
    bool inner = true;
    p_.dst_rank = p_.inner_rank = p_.piece_rank = 0;
    for (int k = 0; k < layout_.rank; ++k) {
      const int64_t extent = shape_.extent[k];
      if (extent == 1) continue;
      inner = inner && (!p_.as_words || shape_.dst.holds(k));
      const int64_t part = inner ? inner_part(k, length, room) : 1;
      if (part > 1) {
        p_.dst_axes[p_.dst_rank++] = tile_axis(k, part, layout_.axis[k].dst);
        p_.inner_rank = p_.dst_rank;
        length *= part;
      }
      if (part == extent) continue;
      inner = false;
      TileAxis rest = tile_axis(k, extent / part, layout_.axis[k].dst * part);
      if (part > 1) {
        rest.in_shared = static_cast<int>(rest.in_shared * part + part / lanes_ * rest.skew);
        rest.skew = 0;
        rest.tally *= static_cast<U32>(part);
      }
      p_.dst_axes[p_.dst_rank++] = rest;
    }

    find_ragged_pieces();
    p_.slot_origin = 0;
    for (const TileAxis& a : std::span{p_.dst_axes}.first(p_.inner_rank)) {
      p_.slot_origin -= std::min(a.in_shared, 0) * static_cast<int>(a.extent.divisor - 1);
    }
    p_.run_origin = origin_ - p_.slot_origin;

    p_.dst_run_length = static_cast<U32>(length);
    p_.dst_runs = static_cast<U32>(shape_.elements / length);
    p_.run_rank = p_.dst_rank;
    p_.phases.count = 1;
    p_.slots_per_run = divider(p_.as_words ? order_by_phase(length) : length);
    share_runs();
  }

  void place_grid(bool combining) {
    describe_grid(layout_, shape_, tally_, combining, gpu_, p_);
    p_.fetches_widely = lanes_ == 1 && !combining && may_fetch_widely(layout_, shape_, gpu_, p_);
  }

 private:
  struct SharedStep {
    int pitch;
    short skew;
  };

  /// Within a source run, shared memory has the source's own strides. Where one of those would send
  /// a warp's threads to a few banks, the run ends before that axis, which then gets padding.
  void avoid_bank_conflicts() {
    int64_t cut = INT64_MAX;
    int64_t lanes_before = 1;
    for (int k = 0; k < layout_.rank && lanes_before * 4 <= gpu_.warp_threads * lanes_;
         lanes_before *= shape_.extent[k++]) {
      const int64_t step = std::abs(layout_.axis[k].src);
      if (shape_.src.holds(k) && shape_.extent[k] >= 4 && step >= 64 && step % 32 == 0)
        cut = std::min(cut, step);
    }
    Runs& runs = shape_.src;
    for (int k = 0; k < layout_.rank; ++k) {
      const int64_t step = std::abs(layout_.axis[k].src);
      if (!runs.holds(k) || step < cut) continue;
      runs.axes &= ~(uint64_t{1} << k);
      runs.bytes -= (shape_.extent[k] - 1) * step;
      runs.count *= shape_.extent[k];
    }
  }

  /// Fills in `phases`, and returns how many words a run can touch.
  int64_t order_by_phase(int64_t length) {
    const std::span run_axes{p_.dst_axes + p_.inner_rank, p_.dst_axes + p_.dst_rank};
    uint64_t bits = 0;
    for (const TileAxis& a : run_axes) bits |= static_cast<uint64_t>(a.in_global);
    const int64_t alignment = alignment_of(bits, 4);
    const int64_t count = 4 / alignment;
    if (count > 1) {
      const auto waste = [&](const TileAxis& a) {
        const int64_t extent = a.extent.divisor;
        return a.in_global / alignment % 2 == 0 ? INT64_MAX : round_up(extent, count) * 64 / extent;
      };
      const auto best = std::ranges::min_element(run_axes, {}, waste);
      const TileAxis a = *best;
      const int64_t groups = ceil_div(a.extent.divisor, count);
      p_.phases = {static_cast<U32>(count), a.extent.divisor, a.in_shared, a.in_global,
                   divider(groups)};
      p_.dst_runs = static_cast<U32>(p_.dst_runs / a.extent.divisor * groups * count);
      std::rotate(best, best + 1, run_axes.end());
      --p_.run_rank;
    }
    const bool aligned = count == 1 && run_alignment(Side::dst, p_.dst) >= 4;
    return ceil_div(length + (aligned ? 0 : lanes_ - 1), lanes_);
  }

  /// A task is one slot of every `runs_per_pass`-th run. More tasks keep more threads busy, but
  /// each must first find its place.
  void share_runs() {
    const int64_t slots = p_.slots_per_run.divisor;
    const int64_t phases = p_.phases.count;
    const int64_t start_cost = 2 + p_.inner_rank;  // In runs.
    int64_t least = INT64_MAX;
    for (int64_t rounds = 1; rounds <= max_rounds; ++rounds) {
      const int64_t per_pass = std::clamp<int64_t>(
          round_down(rounds * block_threads / slots, phases), phases, p_.dst_runs);
      const int64_t cost = ceil_div(slots * per_pass, block_threads) *
                           (start_cost + ceil_div(p_.dst_runs, per_pass));
      if (cost + cost / 9 >= least) continue;  // The estimate is rough.
      least = cost;
      p_.runs_per_pass = static_cast<U32>(per_pass);
    }
  }

  /// A sector that the destination shares with a gap must be read before it can be written.
  void find_ragged_pieces() {
    p_.piece_bytes = static_cast<U32>(layout_.dst_size);
    while (p_.piece_rank < p_.dst_rank && p_.dst_axes[p_.piece_rank].in_global == p_.piece_bytes) {
      p_.piece_bytes *= p_.dst_axes[p_.piece_rank++].extent.divisor;
    }
    const bool whole_sectors =
        run_alignment(Side::dst, p_.dst, gpu_.sector_bytes) == gpu_.sector_bytes &&
        p_.piece_bytes % gpu_.sector_bytes == 0;
    const bool ragged = gpu_.prefetches_destination && shape_.dst.next < 0 && !whole_sectors;
    p_.ragged_pieces =
        ragged ? static_cast<U32>(shape_.elements * layout_.dst_size / p_.piece_bytes) : 0;
    const int64_t pitch = p_.piece_rank < p_.dst_rank ? p_.dst_axes[p_.piece_rank].in_global : 1;
    p_.piece_step = static_cast<U32>(std::max<int64_t>(gpu_.sector_bytes / pitch, 1));
  }

  [[nodiscard]] TileAxis tile_axis(int k, int64_t extent, int64_t stride) const {
    return {divider(extent), in_shared_[k].skew, in_shared_[k].pitch, tally_[k], stride};
  }

  /// What the start of every run of every tile is aligned to.
  [[nodiscard]] int64_t run_alignment(Side side, uintptr_t first,
                                      int64_t limit = vector_bytes) const {
    const Runs& runs = side == Side::dst ? shape_.dst : shape_.src;
    uint64_t bits = first;
    for (int k = 0; k < layout_.rank; ++k) {
      const Axis& a = layout_.axis[k];
      const auto stride = static_cast<uint64_t>(a.stride(side));
      if (!runs.holds(k)) {
        bits |= stride;
      } else if (shape_.extent[k] != a.extent) {
        bits |= stride * shape_.extent[k] | stride * a.extent;
      }
    }
    return alignment_of(bits, limit);
  }

  /// How many indices of axis `k` join a destination run that has `length` elements so far. A run
  /// within `room` lets each thread compute its position once.
  [[nodiscard]] int64_t inner_part(int k, int64_t length, int64_t room) const {
    const int64_t extent = shape_.extent[k];
    if (length * extent <= room) return extent;
    const int64_t multiple = in_shared_[k].skew == 0 ? 1 : lanes_;
    const int64_t fits = room / length;
    // A power of two keeps the warps' stores aligned.
    const int64_t even =
        alignment_of(static_cast<uint64_t>(extent),
                     static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(fits, 1))));
    if (even % multiple == 0 && length * even >= gpu_.warp_threads) return even;
    for (int64_t part = round_down(fits, multiple); length * part >= gpu_.warp_threads;
         part -= multiple) {
      if (extent % part == 0) return part;
    }
    return extent;
  }

  const Layout& layout_;
  const GpuModel& gpu_;
  TileShape shape_;
  TileParams& p_;
  int64_t lanes_;
  int origin_ = 0;  // Bytes from the lowest byte of a source run to its first element.
  std::array<SharedStep, max_axes> in_shared_;
  std::array<U32, max_axes> tally_;
  int overlapping_axes_ = 0;
};

}  // namespace

bool describe_tiles(const Layout& layout, const TileShape& shape, const GpuModel& gpu,
                    uintptr_t dst, uintptr_t src, KernelLaunch& launch) {
  const Interval to = layout.span(Side::dst);
  const Interval from = layout.span(Side::src);
  if (std::max(to.end - to.begin, from.end - from.begin) > max_global_offset) return false;

  TileParams& p = launch.params.tiles;
  TileDescriber describer{layout, shape, gpu, p};
  const bool combining = combines(launch.id.op);
  if (combining && describer.overlapping_axes() > max_overlapping_axes) return false;
  const int64_t data_bytes = describer.place_source(src);
  describer.place_destination(dst, combining);
  describer.place_grid(combining);
  p.readable = {src + from.begin, src + from.end};
  Layout tile = layout;
  for (int k = 0; k < layout.rank; ++k) tile.axis[k].extent = shape.extent[k];
  const Interval reach = tile.span(Side::src);
  p.interior = {p.readable.begin + vector_bytes + (p.src - src - reach.begin),
                p.readable.end - vector_bytes - (src + reach.end - p.src)};
  launch.blocks = p.tiles;
  launch.shared_bytes = static_cast<U32>(tile_table_bytes(p, combining) + data_bytes);
  return launch.shared_bytes <= gpu.max_shared_bytes;
}

}  // namespace ndcopy::detail
