// The loop behind every call.
//
// One side leads: the one in global memory, or the destination if both or neither are. Neighbouring
// threads take neighbouring packs along its fastest axis, so its accesses coalesce, and a pack is
// as wide as its alignment allows. The other side moves a pack in one access too if it can, and
// otherwise element by element, which is how a tile in shared memory is transposed. The ends of
// rows that fill no pack go as single elements.
//
// With static extents and a group of static size, the number of steps is a constant, and each
// width of pack becomes straight-line code.
#pragma once

#include "ndcopy/device/detail/mover.cuh"
#include "ndcopy/device/group.cuh"

namespace ndcopy::device::detail {

/// The reads that a thread has in flight. Four of 16 bytes saturate an H100's memory.
inline constexpr int batch_packs = 4;
/// The most steps to unroll, to bound the size of the code. A thread alone gets enough for half of
/// its 255 registers, since an array stays in them only if every index is a constant.
inline constexpr int max_unrolled_steps = 16;
inline constexpr int max_unrolled_steps_alone = 128;
/// Static shapes of more elements than this are treated as dynamic, with 64-bit indices.
inline constexpr I64 max_static_size = I64{1} << 24;

/// The most elements that packs of `count` can leave at the ends of the rows, along any axis.
template <class Shape>
NDCOPY_HOST_DEVICE constexpr I64 max_leftover(int count) {
  I64 most = 0;
  for (int axis = 0; axis < Shape::rank; ++axis) {
    const I64 extent = Shape::at(axis);
    if (extent >= count) most = larger(most, Shape::size / extent * (extent % count));
    // Short rows may have been merged, and less than half of any row that holds a pack is left.
    if (extent > 1 && extent < count) most = larger(most, Shape::size / 2);
  }

  return most;
}

template <class Threads, class Dst, class Src, class Op>
class Walk {
 public:
  NDCOPY_DEVICE Walk(const Threads& team, const Dst& dst, const Src& src, const Op& op)
      : team_(team), dst_(dst), src_(src), op_(op) {}

  NDCOPY_DEVICE void run() {
    if (!read_axes() || team_.rank >= team_.size) return;
    arrange();
    const Index done = walk_packs<max_count>();
    if constexpr (!is_static) walk<1, 0>(done, row().extent - done);
  }

 private:
  using D = typename Dst::Element;
  using S = Mutable<typename Src::Element>;
  using Shape = typename Common<typename Dst::StaticExtents, typename Src::StaticExtents>::Type;
  static constexpr bool is_static = Shape::is_static && Shape::size <= max_static_size;
  using Index = If<is_static, int, I64>;
  static constexpr int rank = larger(Shape::rank, 1);
  static constexpr int max_count =
      Op::is_atomic || !is_access_size(sizeof(D)) || !is_access_size(sizeof(S))
          ? 1
          : widest_access / larger<int>(sizeof(D), sizeof(S));

  /// A lone thread's built-in array is taken to be local. Any question about its address would keep
  /// it out of the registers, and the compiler widens the accesses itself if it is elsewhere.
  template <class Array>
  static constexpr bool in_registers =
      Threads::static_size == 1 && Array::known == Known::registers && !Op::is_async;

  [[nodiscard]] NDCOPY_DEVICE const Axis<Index>& row() const { return layout_.axes[rank - 1]; }

  /// Returns whether there is anything to do. Traps where the host's `copy` would refuse.
  NDCOPY_DEVICE bool read_axes() {
    bool empty = false;
    bool mismatch = false;
    bool overlaps_itself = false;
    NDCOPY_UNROLL
    for (int axis = 0; axis < rank; ++axis) {
      const I64 extent = Shape::at(axis) == dynamic ? box_of(dst_).extent(axis) : Shape::at(axis);
      mismatch |= extent < 0 || box_of(dst_).extent(axis) != box_of(src_).extent(axis);
      empty |= extent == 0;
      const auto index = static_cast<Index>(extent);
      layout_.axes[axis] = {index, reach_of(dst_, axis, index), reach_of(src_, axis, index)};
      const Reach<Index>& reach = layout_.axes[axis].dst;
      overlaps_itself |= reach.stride == 0 && reach.end - reach.begin > 1;
      empty |= Dst::is_clipped && reach.end <= reach.begin;
    }
    if (mismatch || (overlaps_itself && !empty && !Op::is_atomic)) trap();
    return !empty;
  }

  NDCOPY_DEVICE void arrange() {
    const D* const to = box_of(dst_).data;
    const S* const from = box_of(src_).data;
    const bool dst_local = in_registers<Dst> || is_local(to);
    const bool src_local = in_registers<Src> || (Op::reads_source && is_local(from));
    source_leads_ =
        Op::reads_source && !src_local && (dst_local || (is_shared(to) && !is_shared(from)));

    // A static shape must not be rearranged by what is known only at run time, or its extents would
    // stop being constants. For the same reason a lone thread follows the array in its registers.
    constexpr bool follows_registers = in_registers<Dst> || in_registers<Src>;
    sort_axes<is_static ? 1 : rank - 1>(layout_,
                                        follows_registers ? in_registers<Src> : source_leads_);
    constexpr bool static_strides = Dst::known != Known::nothing && Src::known != Known::nothing;
    if constexpr (!Dst::is_clipped && !Src::is_clipped && (!is_static || static_strides)) {
      merge_axes(layout_);
    }

    // Local memory interleaves the threads' words, so wide accesses gain nothing there.
    if (!dst_local) dst_alignment_ = alignment_of<false>(to, layout_);
    if (Op::reads_source && !src_local) src_alignment_ = alignment_of<true>(from, layout_);
  }

  /// `cp.async` cannot gather, so both sides of an asynchronous copy must allow a pack.
  [[nodiscard]] NDCOPY_DEVICE bool dst_limits() const { return !source_leads_ || Op::is_async; }
  [[nodiscard]] NDCOPY_DEVICE bool src_limits() const { return source_leads_ || Op::is_async; }

  template <int Count>
  [[nodiscard]] NDCOPY_DEVICE bool allows() const {
    U32 cuts = 0;
    if constexpr (Dst::is_clipped) cuts |= cuts_of(row().dst, row().extent);
    if constexpr (Src::is_clipped) cuts |= cuts_of(row().src, row().extent);
    return row().extent >= Count && cuts % Count == 0 &&
           (!dst_limits() || dst_alignment_.allows<D, Count>()) &&
           (!src_limits() || src_alignment_.allows<S, Count>());
  }

  /// Moves the widest packs allowed, and returns how much of each row is done. Each width of a
  /// static shape finishes its own rows, so that the indices stay constants.
  template <int Count>
  NDCOPY_DEVICE Index walk_packs() {
    const Index extent = row().extent;
    if constexpr (Count == 1) {
      if constexpr (is_static) walk<1, Shape::size>(0, extent);
      return 0;
    } else {
      if (!allows<Count>()) return walk_packs<Count / 2>();
      walk<Count, is_static ? Shape::size / Count : 0>(0, extent / Count);
      const Index done = extent / Count * Count;
      if constexpr (is_static) walk<1, max_leftover<Shape>(Count)>(done, extent - done);
      return done;
    }
  }

  /// Moves `packs` packs of each row from the index `first`: for a static shape, `MaxPacks` at most
  /// in all.
  template <int Count, I64 MaxPacks>
  NDCOPY_DEVICE void walk(Index first, Index packs) {
    if constexpr (!is_static || MaxPacks > 0) {
      if (packs == 0) return;
      const Mover<Count, Dst, Src, Op> mover{
          dst_,
          src_,
          op_,
          row().dst.stride,
          row().src.stride,
          (Count > 1 && dst_limits() && !in_registers<Dst>) || dst_alignment_.allows<D, Count>(),
          (Count > 1 && src_limits() && !in_registers<Src>) || src_alignment_.allows<S, Count>()};
      Cursor<Count, Index, rank> cursor{layout_, first, packs, team_.rank, team_.size};

      constexpr int threads = Threads::static_size;
      constexpr I64 steps = threads > 0 ? (MaxPacks + threads - 1) / larger(threads, 1) : 0;
      if constexpr (steps > 0 &&
                    steps <= (threads == 1 ? max_unrolled_steps_alone : max_unrolled_steps)) {
        do {
          NDCOPY_UNROLL
          for (int i = 0; i < static_cast<int>(steps / batch_packs); ++i) {
            move_batch<batch_packs>(mover, cursor);
          }
          if constexpr (steps % batch_packs > 0) move_batch<steps % batch_packs>(mover, cursor);
        } while (team_.split && cursor.more());
      } else {
        NDCOPY_NO_UNROLL
        while (cursor.more()) move_batch<batch_packs>(mover, cursor);
      }
    }
  }

  template <int Packs, class PackMover, class PackCursor>
  NDCOPY_DEVICE void move_batch(const PackMover& mover, PackCursor& cursor) const {
    Place places[Packs];
    typename PackMover::Loaded loaded[Packs];
    NDCOPY_UNROLL
    for (int i = 0; i < Packs; ++i) {
      places[i] = cursor.template place<Dst::is_clipped, Src::is_clipped>(layout_);
      loaded[i] = mover.read(places[i]);
      cursor.advance();
    }
    NDCOPY_UNROLL
    for (int i = 0; i < Packs; ++i) mover.write(places[i], loaded[i]);
  }

  const Threads team_;
  const Dst dst_;
  const Src src_;
  const Op op_;
  Layout<Index, rank> layout_{};
  bool source_leads_ = false;
  Alignment dst_alignment_{};
  Alignment src_alignment_{};
};

}  // namespace ndcopy::device::detail
