// Extents that are known at compile time, in whole or in part.
#pragma once

#include "ndcopy/device/detail/platform.cuh"

namespace ndcopy::device {

/// An extent that is known only at run time.
inline constexpr long long dynamic = -1;

/// One number or `dynamic` for each axis.
template <long long... Sizes>
struct Extents {
  static constexpr int rank = sizeof...(Sizes);
  static constexpr bool is_static = ((Sizes != dynamic) && ...);

  /// The number of elements, if `is_static`.
  static constexpr long long size = (Sizes * ... * 1);

  /// Past the last axis the extent is 1.
  static NDCOPY_HOST_DEVICE constexpr long long at(int axis) {
    long long result = 1;
    [[maybe_unused]] int index = 0;
    ((result = index++ == axis ? Sizes : result), ...);
    return result;
  }
};

namespace detail {

/// Any integer, so that a braced list may mix `int` and `size_t` without narrowing.
struct Integer {
  template <class T, class = decltype(T{} % 2)>
  NDCOPY_HOST_DEVICE constexpr Integer(T number) : value(static_cast<I64>(number)) {}
  I64 value;
};

template <int... Axes>
struct AxisList {};
template <int Rank, int... Axes>
struct AxisCounter : AxisCounter<Rank - 1, Rank - 1, Axes...> {};
template <int... Axes>
struct AxisCounter<0, Axes...> : scalar::Tag<AxisList<Axes...>> {};
/// `AxisList<0, 1, ..., Rank - 1>`.
template <int Rank>
using AxesOf = typename AxisCounter<Rank>::Type;

template <class List>
struct AllDynamic;
template <int... Axes>
struct AllDynamic<AxisList<Axes...>> : scalar::Tag<Extents<(Axes * 0 + dynamic)...>> {};

template <I64... Sizes>
struct Numbers : scalar::Tag<Extents<Sizes...>> {
  static_assert(((Sizes >= 0) && ...),
                "ndcopy: static extents must be 0 or more; give run-time extents in a braced list");
};
/// `Extents` without a `dynamic` one.
template <I64... Sizes>
using Static = typename Numbers<Sizes...>::Type;

/// What two `Extents` of one rank say together.
template <class A, class B>
struct Common;
template <I64... A, I64... B>
struct Common<Extents<A...>, Extents<B...>> : scalar::Tag<Extents<(A == dynamic ? B : A)...>> {
  static constexpr bool agree = ((A == dynamic || B == dynamic || A == B) && ...);
};

}  // namespace detail

template <int Rank>
using DynamicExtents = typename detail::AllDynamic<detail::AxesOf<Rank>>::Type;

}  // namespace ndcopy::device
