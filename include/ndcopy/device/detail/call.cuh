// Checks the arguments of a call, so that a misuse gives one message, and starts the walk.
#pragma once

#include "ndcopy/device/detail/walk.cuh"

namespace ndcopy::device::detail {

/// A `View`, a `Tile`, or `Refused`.
template <class Array>
NDCOPY_DEVICE auto operand(Array& array) {
  if constexpr (is_tile<Mutable<Array>>) {
    return array;
  } else {
    return device::view(array);
  }
}

template <class Op, class Group, class Dst, class Src>
NDCOPY_HOST_DEVICE constexpr bool check_call() {
  if constexpr (is_same<Dst, Refused> || is_same<Src, Refused>) {
    return false;
  } else if constexpr (!is_group<Group>) {
    static_assert(never<Group>,
                  "ndcopy: the first argument is the group of threads; pass a cooperative group, "
                  "this_thread() or this_block<threads>()");
    return false;
  } else if constexpr (!is_same<typename Dst::Element, Mutable<typename Dst::Element>>) {
    static_assert(never<Dst>,
                  "ndcopy: the destination is const; it comes before the source, so swap the two "
                  "or pass a view of mutable elements");
    return false;
  } else if constexpr (Dst::rank != Src::rank) {
    static_assert(never<Dst, Src>,
                  "ndcopy: the ranks differ; give both views the same axes, using extent 1 for a "
                  "missing axis or a source stride of 0 to broadcast");
    return false;
  } else if constexpr (!Common<typename Dst::StaticExtents, typename Src::StaticExtents>::agree) {
    static_assert(never<Dst, Src>,
                  "ndcopy: the static extents differ; take a tile of the larger view, or "
                  "transpose or permute one of them");
    return false;
  } else {
    return Op::template check<typename Dst::Element, Mutable<typename Src::Element>>();
  }
}

template <class Group, class Dst, class Src, class Op>
NDCOPY_DEVICE void call(const Group& group, const Dst& dst, const Src& src, const Op& op) {
  if constexpr (check_call<Op, Group, Dst, Src>()) {
    const auto team = detail::team_of(group, box_of(dst).data);
    Walk<Mutable<decltype(team)>, Dst, Src, Op>{team, dst, src, op}.run();
  }
}

/// A fill is a copy from a source with the destination's extents that is never read.
template <class Group, class Dst, class Value>
NDCOPY_DEVICE void call_fill(const Group& group, const Dst& dst, const Value& value) {
  if constexpr (!is_same<Dst, Refused>) {
    using T = Mutable<typename Dst::Element>;
    View<const T, typename Dst::StaticExtents, Known::strides> everywhere{};
    NDCOPY_UNROLL
    for (int axis = 0; axis < Dst::rank; ++axis)
      everywhere.extents[axis] = box_of(dst).extent(axis);
    detail::call(group, dst, everywhere, Fill<T>{{}, detail::outcome<T>(value)});
  }
}

}  // namespace ndcopy::device::detail
