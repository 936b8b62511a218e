// Layouts to test, as plain data, and the views that they describe.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "harness.hpp"

inline constexpr int max_rank = 5;

/// In elements. As a tile, the side starts at `origin` of an array of extents `array`.
struct Side {
  int offset;
  int strides[max_rank];
  int origin[max_rank];
  int array[max_rank];
};

struct Case {
  int rank;
  int extents[max_rank];
  Side dst;
  Side src;
};

/// The same numbers on every platform.
inline int random_below(int limit) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return static_cast<int>((state >> 33) % static_cast<unsigned>(limit));
}

inline int pick(std::initializer_list<int> values) {
  return values.begin()[random_below(static_cast<int>(values.size()))];
}

/// Row-major with the given distance between rows, and not clipped.
inline Side rows_side(const Case& c, int offset, int pitch) {
  Side side{offset, {}, {}, {}};
  int stride = 1;
  for (int axis = c.rank - 1; axis >= 0; --axis) {
    side.strides[axis] = stride;
    side.array[axis] = c.extents[axis];
    stride *= axis == c.rank - 1 ? pitch : c.extents[axis];
  }
  return side;
}

/// Rows of `row` elements, `pitch` apart on both sides; up to two other axes have extent 2.
inline Case rows_case(int rank, int row, int pitch, int dst_offset = 16, int src_offset = 32) {
  Case c{rank, {2, 1, 1, 1, 1}, {}, {}};
  if (rank > 1) c.extents[rank - 2] = 2;
  if (rank > 0) c.extents[rank - 1] = row;
  c.dst = rows_side(c, dst_offset, pitch);
  c.src = rows_side(c, src_offset, pitch);
  return c;
}

/// Permuted, padded, stepped, flipped or broadcast. Returns the elements that it needs.
inline int randomise(Side& side, const Case& c, bool may_broadcast) {
  int order[max_rank] = {0, 1, 2, 3, 4};
  if (random_below(3) == 0) {
    for (int i = 1; i < c.rank; ++i) std::swap(order[i], order[random_below(i + 1)]);
  }
  const int alignment = pick({1, 1, 2, 4, 8, 16});
  side = rows_side(c, 16 + alignment * random_below(3), 0);
  const int first = side.offset;
  int stride = pick({1, 1, 1, 1, 1, 2});
  for (int place = c.rank - 1; place >= 0; --place) {
    const int axis = order[place];
    const int extent = c.extents[axis];
    side.strides[axis] = extent == 1 ? 12345 : stride;
    if (may_broadcast && random_below(12) == 0) {
      side.strides[axis] = 0;
    } else if (extent > 1 && random_below(10) == 0) {
      side.strides[axis] = -stride;
      side.offset += (extent - 1) * stride;
    }
    stride = (stride * extent + alignment - 1) / alignment * alignment;
  }
  return first + stride + 16;
}

/// Random strides for the extents of `c`, if they fit in `capacity` elements.
inline bool randomise(Case& c, int capacity) {
  return randomise(c.dst, c, false) <= capacity && randomise(c.src, c, true) <= capacity;
}

inline Case random_case(int rank, int capacity) {
  for (;;) {
    Case c{rank, {}, {}, {}};
    for (int axis = 0; axis < rank; ++axis) c.extents[axis] = pick({1, 2, 2, 3, 4, 5, 8});
    if (rank > 0) c.extents[rank - 1] = pick({1, 3, 4, 8, 9, 16, 22, 35, 64, 131, 700});
    if (randomise(c, capacity)) return c;
  }
}

/// Lets the side hang over some edges of its array, or miss it altogether.
inline void overhang(Side& side, const Case& c) {
  for (int axis = 0; axis < c.rank; ++axis) {
    // An origin along an axis with a junk stride would point outside the image.
    if (c.extents[axis] == 1) continue;
    side.origin[axis] = pick({0, 0, 0, 2, -1, -2, -4, -8});
    side.array[axis] =
        std::max(0, side.origin[axis] + c.extents[axis] + pick({0, 0, 3, -1, -2, -8}));
  }
}

template <class T, int... Axes>
ON_DEVICE auto strided(T* first, const int* extents, const int* strides,
                       ndk::detail::AxisList<Axes...> /*axes*/) {
  if constexpr (sizeof...(Axes) == 0) {
    return ndk::view(first, {});
  } else {
    return ndk::view(first, {extents[Axes]...}, {strides[Axes]...});
  }
}

template <int Rank, class T>
ON_DEVICE auto view_of(T* image, const Case& c, const Side& side) {
  return strided(image + side.offset, c.extents, side.strides, ndk::detail::AxesOf<Rank>{});
}

/// The array of rank 2 of which the side is a tile.
template <class T>
ON_DEVICE auto array_of(T* image, const Side& side) {
  const int before = side.origin[0] * side.strides[0] + side.origin[1] * side.strides[1];
  return strided(image + (side.offset - before), side.array, side.strides,
                 ndk::detail::AxesOf<2>{});
}

template <class T>
ON_DEVICE auto tile_of(T* image, const Case& c, const Side& side) {
  return ndk::tile(array_of(image, side), {side.origin[0], side.origin[1]},
                   {c.extents[0], c.extents[1]});
}
