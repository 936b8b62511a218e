// One thread's way through the packs of a copy.
//
// Thread r of n takes the packs r, r + n, r + 2n, ... in row-major order. Both r and n are split
// into an index for each axis once; after that a step is an addition with carries. This needs no
// division in the loop, no count of all the packs, and no divider, which would cost a 64-bit
// division to make.
#pragma once

#include "ndcopy/device/detail/layout.cuh"

namespace ndcopy::device::detail {

/// Where a pack lies on each side, in elements, and whether it lies in the arrays.
struct Place {
  I64 dst;
  I64 src;
  bool in_dst;
  bool in_src;
};

/// Walks `packs` packs of `Count` elements in each row, from the index `first`.
template <int Count, class Index, int Rank>
class Cursor {
 public:
  /// No extent may be 0.
  NDCOPY_DEVICE Cursor(const Layout<Index, Rank>& layout, Index first, Index packs, U32 rank,
                       U32 size)
      : first_(first) {
    NDCOPY_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      limits_[axis] = axis == Rank - 1 ? packs : layout.axes[axis].extent;
      // Any divisor above the number of threads gives the same result.
      const auto divisor = static_cast<U32>(smaller<Index>(limits_[axis], 1 << 30));
      indices_[axis] = axis == 0 ? rank : rank % divisor;
      steps_[axis] = axis == 0 ? size : size % divisor;
      rank /= divisor;
      size /= divisor;
    }
  }

  [[nodiscard]] NDCOPY_DEVICE bool more() const { return indices_[0] < limits_[0]; }

  NDCOPY_DEVICE void advance() {
    bool carry = false;
    NDCOPY_UNROLL
    for (int axis = Rank - 1; axis >= 0; --axis) {
      indices_[axis] += steps_[axis] + (carry ? 1 : 0);
      carry = axis > 0 && indices_[axis] >= limits_[axis];
      if (carry) indices_[axis] -= limits_[axis];
    }
  }

  /// Past the last pack, nothing lies in the destination.
  template <bool ClipDst, bool ClipSrc>
  [[nodiscard]] NDCOPY_DEVICE Place place(const Layout<Index, Rank>& layout) const {
    Place result{0, 0, more(), true};
    NDCOPY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const Index index = axis == Rank - 1 ? first_ + indices_[axis] * Count : indices_[axis];
      const Axis<Index>& along = layout.axes[axis];
      result.dst += index * along.dst.stride;
      result.src += index * along.src.stride;
      if constexpr (ClipDst) result.in_dst &= covers(along.dst, index);
      if constexpr (ClipSrc) result.in_src &= covers(along.src, index);
    }
    return result;
  }

 private:
  static NDCOPY_DEVICE bool covers(const Reach<Index>& reach, Index index) {
    return index >= reach.begin && index < reach.end;
  }

  Index first_;
  Index limits_[Rank];
  Index indices_[Rank];
  Index steps_[Rank];
};

}  // namespace ndcopy::device::detail
