// Lets ndcopy's calls take a `Kokkos::View` directly, in any memory space, with a left, right or
// strided layout. That includes subviews and padded arrays. The type is recognised by its
// interface, so this header includes nothing from Kokkos.
//
// A copy does not wait for Kokkos's kernels. Fence them first, or borrow the execution space's
// stream.
#pragma once

#include <concepts>

#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

template <class T>
concept KokkosView = requires(const T& array) {
  typename T::memory_space;
  typename T::array_layout;
  requires static_cast<int>(T::rank) >= 0;
  { array.data() } -> std::same_as<typename T::value_type*>;
  array.extent(0);
  array.stride(0);
};

}  // namespace detail

template <detail::KokkosView T>
struct view_traits<T> {
  /// As in Kokkos, the elements are writable unless their own type is const.
  static auto view(const T& array) {
    Indices extents;
    Indices strides;
    for (int axis = 0; axis < static_cast<int>(T::rank); ++axis) {
      extents.push_back(detail::Integer{array.extent(axis)}.value);
      strides.push_back(detail::Integer{array.stride(axis)}.value);
    }
    return ndcopy::view(array.data(), extents, strides);
  }
};

}  // namespace ndcopy
