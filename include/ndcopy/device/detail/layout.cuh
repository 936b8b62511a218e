// The axes of a copy, put in the order in which threads should walk them.
//
// Arrays here are indexed only by the counters of unrolled loops, so they live in registers, and
// whatever the compiler knows of the extents and strides folds away.
#pragma once

#include "ndcopy/device/tile.cuh"

namespace ndcopy::device::detail {

template <class T, class Shape, Known What>
NDCOPY_DEVICE const View<T, Shape, What>& box_of(const View<T, Shape, What>& v) {
  return v;  // NOLINT(bugprone-return-const-ref-from-parameter): never given a temporary
}

template <class T, class Shape, bool Padded>
NDCOPY_DEVICE const View<T, Shape>& box_of(const Tile<T, Shape, Padded>& tile) {
  return tile.box;
}

/// One view's part of an axis. Indices from `begin` to `end` lie in the array.
template <class Index>
struct Reach {
  I64 stride;
  Index begin;
  Index end;
};

template <class Index>
struct Axis {
  Index extent;
  Reach<Index> dst;
  Reach<Index> src;
};

/// The last axis is the one along which neighbouring threads go. Rank 0 has one axis of extent 1.
template <class Index, int Rank>
struct Layout {
  Axis<Index> axes[Rank];
};

template <class Index, class Array>
NDCOPY_DEVICE Reach<Index> reach_of(const Array& array, int axis, Index extent) {
  // The stride of an axis of extent 1 may be anything, and must not spoil the alignment.
  const I64 stride = extent == 1 ? 0 : detail::box_of(array).strides[axis];
  if constexpr (Array::is_clipped) {
    return {stride, static_cast<Index>(array.begin[axis]), static_cast<Index>(array.end[axis])};
  } else {
    return {stride, 0, extent};
  }
}

/// Orders strides by size, with 0 as the largest.
template <class Index>
NDCOPY_DEVICE U64 slowness(const Axis<Index>& axis, bool by_source) {
  const I64 stride = by_source ? axis.src.stride : axis.dst.stride;
  return static_cast<U64>(stride < 0 ? -stride : stride) - 1;
}

/// Sorts the last `Places` axes into place, so that the strides of one side fall.
template <int Places, class Index, int Rank>
NDCOPY_DEVICE void sort_axes(Layout<Index, Rank>& layout, bool by_source) {
  NDCOPY_UNROLL
  for (int place = Rank - 1; place >= Rank - Places; --place) {
    NDCOPY_UNROLL
    for (int other = 0; other < Rank - 1; ++other) {
      const Axis<Index> a = layout.axes[other];
      const Axis<Index> b = layout.axes[place];
      if (other < place && slowness(a, by_source) < slowness(b, by_source)) {
        layout.axes[other] = b;
        layout.axes[place] = a;
      }
    }
  }
}

/// Joins to the last axis those that continue it on both sides. Neither side may be clipped.
template <class Index, int Rank>
NDCOPY_DEVICE void merge_axes(Layout<Index, Rank>& layout) {
  Axis<Index>& row = layout.axes[Rank - 1];
  NDCOPY_UNROLL
  for (int index = Rank - 2; index >= 0; --index) {
    Axis<Index>& axis = layout.axes[index];
    if (axis.dst.stride == row.dst.stride * row.extent &&
        axis.src.stride == row.src.stride * row.extent) {
      row.extent *= axis.extent;
      axis.extent = 1;
      axis.dst.stride = 0;
      axis.src.stride = 0;
    }
  }
}

/// Says which packs of one side a single access can move: by default, none.
struct Alignment {
  /// The low bits of the address of any row.
  U32 bits = 1;
  bool dense_rows = false;

  template <class T, int Count>
  [[nodiscard]] NDCOPY_DEVICE bool allows() const {
    constexpr U32 bytes = Count * sizeof(T);
    return (Count == 1 || dense_rows) && (bits & (bytes - 1)) == 0;
  }
};

template <bool Source, class T, class Index, int Rank>
NDCOPY_DEVICE Alignment alignment_of(const T* data, const Layout<Index, Rank>& layout) {
  U32 bits = low_bits(data);
  bool dense_rows = false;
  NDCOPY_UNROLL
  for (int index = 0; index < Rank; ++index) {
    const I64 stride = Source ? layout.axes[index].src.stride : layout.axes[index].dst.stride;
    if (index < Rank - 1) bits |= static_cast<U32>(stride) * U32{sizeof(T)};
    dense_rows = stride == 1;
  }
  return {bits, dense_rows};
}

/// The low bits of the indices at which an array's edges cut the rows. No pack may lie across one.
template <class Index>
NDCOPY_DEVICE U32 cuts_of(const Reach<Index>& reach, Index extent) {
  return static_cast<U32>(reach.begin | (reach.end == extent ? 0 : reach.end));
}

}  // namespace ndcopy::device::detail
