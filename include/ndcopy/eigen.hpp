// Lets ndcopy's calls take Eigen's dense arrays directly: a `Matrix`, `Array`, `Map` or `Ref`, and
// the blocks, rows, columns, diagonals and transposes of these. The types are recognised by their
// interface, so this header includes nothing from Eigen.
//
// A type that is a vector at compile time has one axis, and any other has two: rows and columns. An
// expression that has no memory, such as `a + b` or `a.reverse()`, needs `eval()` first.
#pragma once

#include <concepts>

#include "ndcopy/view_traits.hpp"

namespace ndcopy {
namespace detail {

template <class T>
concept EigenArray = requires(const T& array) {
  T::IsVectorAtCompileTime;
  { array.data() } -> std::convertible_to<const typename T::Scalar*>;
  array.innerStride();
  array.rowStride();
  array.colStride();
};

}  // namespace detail

template <detail::EigenArray T>
struct view_traits<T> {
  /// The view is writable if Eigen lets the elements of `array` be written.
  template <class Array>
  static auto view(Array& array) {
    if constexpr (T::IsVectorAtCompileTime != 0) {
      return ndcopy::view(array.data(), {array.size()}, Indices{array.innerStride()});
    } else {
      return ndcopy::view(array.data(), {array.rows(), array.cols()},
                          Indices{array.rowStride(), array.colStride()});
    }
  }
};

}  // namespace ndcopy
