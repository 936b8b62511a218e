// Turns the arrays of other libraries into views. This header includes no mdspan header: it
// recognises any class that has the interface of `std::mdspan`.
#pragma once

#include <concepts>
#include <ranges>
#include <type_traits>
#include <utility>

#include "ndcopy/view.hpp"

namespace ndcopy {

/// Specialise this to let ndcopy's calls take a type of your own.
///
/// For an array type, define `static View view(const T&)`, or one that returns `ConstView`. For an
/// mdspan accessor, define
/// `static View view(const Accessor&, DataHandle, const Indices& extents, const Indices& strides)`,
/// which receives the strides of the mapping.
template <class T>
struct view_traits {};

namespace detail {

template <class T>
inline constexpr bool is_view = std::same_as<T, View> || std::same_as<T, ConstView>;

template <class T>
concept HasViewTraits = requires(T& array) { view_traits<std::remove_cv_t<T>>::view(array); };

template <class T>
concept Mdspan = requires(const T& array) {
  typename T::element_type;
  typename T::accessor_type;
  array.data_handle();
  array.mapping();
  array.extents();
};

/// The accessor that an mdspan's own template picks when none is named.
template <class T>
struct DefaultAccessor;
template <template <class...> class Span, class Element, class Extents, class... Rest>
struct DefaultAccessor<Span<Element, Extents, Rest...>> {
  using Type = typename Span<Element, Extents>::accessor_type;
};

template <class T>
concept HasDefaultAccessor =
    std::same_as<typename T::accessor_type, typename DefaultAccessor<T>::Type>;

template <class T>
concept HasAccessorTraits = requires(const T& array, const Indices& indices) {
  view_traits<typename T::accessor_type>::view(array.accessor(), array.data_handle(), indices,
                                               indices);
};

template <class T>
concept StridedMdspan =
    Mdspan<T> && T::is_always_strided() && (HasDefaultAccessor<T> || HasAccessorTraits<T>);

template <class T>
concept FlatRange = std::ranges::contiguous_range<T&> && std::ranges::sized_range<T&> &&
                    std::is_trivially_copyable_v<std::ranges::range_value_t<T&>>;

template <StridedMdspan T>
auto view_of_mdspan(const T& array) {
  Indices extents;
  Indices strides;
  if constexpr (T::rank() > 0) {
    for (typename T::rank_type axis = 0; axis < T::rank(); ++axis) {
      extents.push_back(Integer{array.extent(axis)}.value);
      strides.push_back(static_cast<std::int64_t>(array.stride(axis)));
    }
  }
  // A strided mapping need not put the first element at offset 0.
  const auto first = [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
    using Index = typename T::index_type;
    return array.empty() ? Index{0} : array.mapping()((static_cast<void>(Axis), Index{0})...);
  }(std::make_index_sequence<T::rank()>{});
  const auto handle = array.accessor().offset(array.data_handle(), static_cast<std::size_t>(first));
  if constexpr (HasAccessorTraits<T>) {
    return view_traits<typename T::accessor_type>::view(array.accessor(), handle, extents, strides);
  } else {
    return view(handle, extents, strides);
  }
}

}  // namespace detail

/// Matches what can be the source of a copy: a view, a strided mdspan whose accessor is the default
/// one or has `view_traits`, a contiguous range, a `Buffer`, or a type with `view_traits`.
template <class T>
concept Viewable =
    detail::is_view<std::remove_cvref_t<T>> || detail::HasViewTraits<std::remove_reference_t<T>> ||
    detail::StridedMdspan<std::remove_cvref_t<T>> || detail::FlatRange<std::remove_reference_t<T>>;

/// Returns a view of a whole array. A built-in array such as `float[3][4]` keeps its axes.
template <Viewable T>
auto view(T&& array) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (detail::is_view<Plain>) {
    return Plain{array};
  } else if constexpr (detail::HasViewTraits<std::remove_reference_t<T>>) {
    return view_traits<Plain>::view(array);
  } else if constexpr (detail::StridedMdspan<Plain>) {
    return detail::view_of_mdspan(array);
  } else if constexpr (std::is_array_v<Plain>) {
    using Element = std::remove_all_extents_t<std::remove_reference_t<T>>;
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return ViewOf<Element>{array, dtype_of<Element>, {std::extent_v<Plain, Axis>...}};
    }(std::make_index_sequence<std::rank_v<Plain>>{});
  } else {
    return view(std::ranges::data(array), {std::ranges::size(array)});
  }
}

/// Matches what can be the destination of a copy: a `Viewable` whose elements are not const.
template <class T>
concept Writable = Viewable<T> && std::same_as<decltype(view(std::declval<T&>())), View>;

namespace detail {

/// `view(array)`, without a copy where it is a view already.
template <class T>
decltype(auto) as_view(T& array) {
  if constexpr (is_view<std::remove_cv_t<T>>) {
    return (array);
  } else {
    return view(array);
  }
}

}  // namespace detail
}  // namespace ndcopy
