// Tiles: boxes of an array that may hang over its edges.
#pragma once

#include "ndcopy/device/view.cuh"

namespace ndcopy::device {

/// A box of an array. No call touches the elements of the box that lie outside the array.
template <class T, class Shape, bool Padded = false>
struct Tile {
  using Element = T;
  using StaticExtents = Shape;
  static constexpr int rank = Shape::rank;
  static constexpr detail::Known known = detail::Known::nothing;
  static constexpr bool is_clipped = true;
  static constexpr bool is_padded = Padded;

  /// The whole box, as if the array had no edges.
  View<T, Shape> box;
  /// The indices of the box that lie in the array, from `begin` up to but without `end`.
  long long begin[rank];
  long long end[rank];
  detail::Stored<T> padding;

  /// As a source, the result gives `value` outside the array.
  template <class Value>
  [[nodiscard]] NDCOPY_HOST_DEVICE Tile<T, Shape, true> padded(const Value& value) const {
    const auto stored =
        detail::scalar::bit_cast<detail::Stored<T>>(device::convert<detail::Mutable<T>>(value));
    Tile<T, Shape, true> result{box, {}, {}, detail::conjugate_if(box.is_conjugated, stored)};
    NDCOPY_UNROLL
    for (int axis = 0; axis < rank; ++axis) {
      result.begin[axis] = begin[axis];
      result.end[axis] = end[axis];
    }
    return result;
  }
};

namespace detail {

template <class T>
inline constexpr bool is_tile = false;
template <class T, class Shape, bool Padded>
inline constexpr bool is_tile<Tile<T, Shape, Padded>> = true;

template <class Shape, class Whole, int Rank>
NDCOPY_HOST_DEVICE auto clip(const Whole& whole, const Integer (&origin)[Rank],
                             const Integer (&extents)[Shape::rank]) {
  if constexpr (is_same<Whole, Refused>) {
    return Refused{};
  } else if constexpr (Whole::rank != Rank || Shape::rank != Rank) {
    static_assert(never<Shape, Whole>,
                  "ndcopy: a tile has its array's rank; give one extent and one index of the "
                  "origin for each axis");
    return Refused{};
  } else {
    Tile<typename Whole::Element, Shape> result{};
    I64 offset = 0;
    NDCOPY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const I64 first = origin[axis].value;
      const I64 extent = extents[axis].value;
      offset += first * whole.strides[axis];
      result.box.extents[axis] = extent;
      result.box.strides[axis] = whole.strides[axis];
      result.begin[axis] = larger<I64>(0, smaller(extent, -first));
      result.end[axis] = larger<I64>(0, smaller(extent, whole.extent(axis) - first));
    }
    result.box.data = whole.data + offset;
    result.box.is_conjugated = whole.is_conjugated;
    return result;
  }
}

}  // namespace detail

/// The box of `array` that starts at `origin`, which may be negative or past the end:
/// `tile(array, {y, x}, {rows, columns})`.
template <class Array, int Rank, int TileRank>
NDCOPY_HOST_DEVICE auto tile(Array&& array, const detail::Integer (&origin)[Rank],
                             const detail::Integer (&extents)[TileRank]) {
  return detail::clip<DynamicExtents<TileRank>>(device::view(array), origin, extents);
}

/// The same with static extents: `tile<32, 64>(array, {y, x})`.
template <long long First, long long... Rest, class Array, int Rank>
NDCOPY_HOST_DEVICE auto tile(Array&& array, const detail::Integer (&origin)[Rank]) {
  const detail::Integer extents[] = {First, Rest...};
  return detail::clip<detail::Static<First, Rest...>>(device::view(array), origin, extents);
}

}  // namespace ndcopy::device
