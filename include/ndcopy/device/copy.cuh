// Copies inside GPU kernels, for any rank, element type and pair of global, shared and local
// memory. Header-only C++17, for nvcc, NVRTC and HIP. `docs/in-kernel.md` is the manual.
//
// For every call here:
// - `dst` and `src` are strided mdspans, built-in arrays, or results of `view` or `tile`.
// - Each thread of `group` makes the call with the same arguments, and does its share.
// - Nothing synchronises. Which thread moves an element is unspecified, so the caller synchronises
//   the group between a call and any other use of the memory, unless both only read.
// - The views may lie in one array but may not share bytes. No byte outside `dst` changes.
// - The kernel traps if the extents differ, or if `dst` repeats an element through a stride of 0.
#pragma once

#include "ndcopy/device/detail/call.cuh"
#include "ndcopy/device/group.cuh"
#include "ndcopy/device/number.cuh"
#include "ndcopy/device/reduction.cuh"
#include "ndcopy/device/tile.cuh"
#include "ndcopy/device/view.cuh"

namespace ndcopy::device {

/// Gives each element of `dst` the element of `src` at its index, converted by the library's rules.
template <class Group, class Dst, class Src>
NDCOPY_DEVICE void copy(const Group& group, Dst&& dst, Src&& src) {
  detail::call(group, detail::operand(dst), detail::operand(src), detail::Move{});
}

/// Starts a copy from global to shared memory as part of the current stage of a `cuda::pipeline`.
/// The caller commits and waits. Whatever `cp.async` cannot move is written before the call
/// returns.
template <class Group, class Dst, class Src, class Pipeline>
NDCOPY_DEVICE void copy_async(const Group& group, Dst&& dst, Src&& src, Pipeline& pipeline) {
  detail::call(group, detail::operand(dst), detail::operand(src),
               detail::AsyncMove<Pipeline>{{}, pipeline});
}

/// Sets every element to `value`, which may be a number of any type.
template <class Group, class Dst, class Value>
NDCOPY_DEVICE void fill(const Group& group, Dst&& dst, const Value& value) {
  detail::call_fill(group, detail::operand(dst), value);
}

/// `dst = functor(src)`. The functor gets a `Promoted` source element, and its result is converted
/// to the destination's type. `dst` and `src` may be the very same view.
template <class Group, class Dst, class Src, class Functor>
NDCOPY_DEVICE void transform(const Group& group, Dst&& dst, Src&& src, Functor functor) {
  detail::call(group, detail::operand(dst), detail::operand(src),
               detail::Transform<Functor>{{}, functor});
}

/// `dst = functor(dst, src)`, with `Sum{}`, `Product{}`, `Min{}`, `Max{}` or a functor of yours.
/// Both arguments have the destination's `Promoted` type.
template <class Group, class Dst, class Src, class Functor>
NDCOPY_DEVICE void accumulate(const Group& group, Dst&& dst, Src&& src, Functor functor) {
  detail::call(group, detail::operand(dst), detail::operand(src),
               detail::Accumulate<Functor>{{}, functor});
}

/// The same with `atomic(functor)`. Other groups may accumulate atomically into the same elements
/// meanwhile, and `dst` may repeat elements: a stride of 0 reduces along that axis.
template <class Group, class Dst, class Src, class Functor>
NDCOPY_DEVICE void accumulate(const Group& group, Dst&& dst, Src&& src, Atomic<Functor> atomic) {
  detail::call(group, detail::operand(dst), detail::operand(src),
               detail::AtomicAccumulate<Functor>{{}, {{}, atomic.functor}});
}

}  // namespace ndcopy::device
