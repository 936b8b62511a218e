// Gather and scatter: copies that select positions along one axis by arrays of indices.
//
// An index array has one axis, any integer type and any stride. It may be on the host, or on the
// device of either array. Indices count from 0. A negative index is out of range, unless
// `Options::skip_negative` makes it padding.
//
// - Indices on the host are read during the call, even by an async one. If one is out of range, the
//   call throws `out_of_bounds` and writes nothing.
// - Indices on a device are read in stream order, so keep them alive as long as the arrays. An
//   index that is out of range is skipped, the rest are copied, and the next wait for the stream
//   throws `out_of_bounds`.
// - If a destination index repeats and `Options::beta` is not 0, its updates are applied in the
//   order of the indices, unless `Options::any_order` is set. With a `beta` of 0, each byte comes
//   from one of the repeats.
//
// In all else these calls wait, convert and throw as `copy` and `copy_async` do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ndcopy/buffer.hpp"
#include "ndcopy/copy.hpp"

namespace ndcopy {
namespace detail {

/// A side without indices has null for them.
NDCOPY_API void copy_indexed(const ViewData& dst, const ViewData* dst_indices, const ViewData& src,
                             const ViewData* src_indices, int axis, Ordering ordering,
                             const Options& options);
NDCOPY_API Buffer<std::int64_t> indices_of(const ViewData& mask, const Stream* stream);

inline void copy_with_any_indices(const ViewData& dst, const ViewData& src,
                                  OptionalView dst_indices, OptionalView src_indices, int axis,
                                  Ordering ordering, const Options& options) {
  if (dst_indices.raw() == nullptr && src_indices.raw() == nullptr) {
    return copy(dst, src, ordering, options);
  }
  copy_indexed(dst, dst_indices.raw(), src, src_indices.raw(), axis, ordering, options);
}

}  // namespace detail

/// Copies `dst[i] = src[indices[i]]` along `axis`. The other extents of the arrays must be equal.
template <Writable Dst, Viewable Src, Viewable Picks>
void gather(Dst&& dst, Src&& src, Picks&& indices, int axis = 0, const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), nullptr, detail::as_view(src).raw(),
                       &detail::as_view(indices).raw(), axis, {nullptr, true}, options);
}

/// Gathers after the work already queued on `stream`, and returns when that is complete.
template <Writable Dst, Viewable Src, Viewable Picks>
void gather(Dst&& dst, Src&& src, Picks&& indices, int axis, const Stream& stream,
            const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), nullptr, detail::as_view(src).raw(),
                       &detail::as_view(indices).raw(), axis, {&stream, true}, options);
}

/// Queues a `gather` on `stream`.
template <Writable Dst, Viewable Src, Viewable Picks>
void gather_async(Dst&& dst, Src&& src, Picks&& indices, int axis, const Stream& stream,
                  const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), nullptr, detail::as_view(src).raw(),
                       &detail::as_view(indices).raw(), axis, {&stream, false}, options);
}

/// Copies `dst[indices[i]] = src[i]` along `axis`.
template <Writable Dst, Viewable Src, Viewable Picks>
void scatter(Dst&& dst, Src&& src, Picks&& indices, int axis = 0, const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(indices).raw(),
                       detail::as_view(src).raw(), nullptr, axis, {nullptr, true}, options);
}

/// Scatters after the work already queued on `stream`, and returns when that is complete.
template <Writable Dst, Viewable Src, Viewable Picks>
void scatter(Dst&& dst, Src&& src, Picks&& indices, int axis, const Stream& stream,
             const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(indices).raw(),
                       detail::as_view(src).raw(), nullptr, axis, {&stream, true}, options);
}

/// Queues a `scatter` on `stream`.
template <Writable Dst, Viewable Src, Viewable Picks>
void scatter_async(Dst&& dst, Src&& src, Picks&& indices, int axis, const Stream& stream,
                   const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(indices).raw(),
                       detail::as_view(src).raw(), nullptr, axis, {&stream, false}, options);
}

/// Copies `dst[dst_indices[i]] = src[src_indices[i]]` along `axis`.
template <Writable Dst, Viewable Src, Viewable DstPicks, Viewable SrcPicks>
void copy_indexed(Dst&& dst, Src&& src, DstPicks&& dst_indices, SrcPicks&& src_indices,
                  int axis = 0, const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(dst_indices).raw(),
                       detail::as_view(src).raw(), &detail::as_view(src_indices).raw(), axis,
                       {nullptr, true}, options);
}

/// Copies by indices after the work already queued on `stream`, and returns when that is complete.
template <Writable Dst, Viewable Src, Viewable DstPicks, Viewable SrcPicks>
void copy_indexed(Dst&& dst, Src&& src, DstPicks&& dst_indices, SrcPicks&& src_indices, int axis,
                  const Stream& stream, const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(dst_indices).raw(),
                       detail::as_view(src).raw(), &detail::as_view(src_indices).raw(), axis,
                       {&stream, true}, options);
}

/// Queues a `copy_indexed` on `stream`.
template <Writable Dst, Viewable Src, Viewable DstPicks, Viewable SrcPicks>
void copy_indexed_async(Dst&& dst, Src&& src, DstPicks&& dst_indices, SrcPicks&& src_indices,
                        int axis, const Stream& stream, const Options& options = {}) {
  detail::copy_indexed(detail::as_view(dst).raw(), &detail::as_view(dst_indices).raw(),
                       detail::as_view(src).raw(), &detail::as_view(src_indices).raw(), axis,
                       {&stream, false}, options);
}

/// Copies by indices, where either array of indices may be null. With one null this is a `gather`
/// or a `scatter`. With both null it is a `copy`, and ignores `axis`.
template <Writable Dst, Viewable Src>
void copy_indexed(Dst&& dst, Src&& src, OptionalView dst_indices, OptionalView src_indices,
                  int axis = 0, const Options& options = {}) {
  detail::copy_with_any_indices(detail::as_view(dst).raw(), detail::as_view(src).raw(), dst_indices,
                                src_indices, axis, {nullptr, true}, options);
}

template <Writable Dst, Viewable Src>
void copy_indexed(Dst&& dst, Src&& src, OptionalView dst_indices, OptionalView src_indices,
                  int axis, const Stream& stream, const Options& options = {}) {
  detail::copy_with_any_indices(detail::as_view(dst).raw(), detail::as_view(src).raw(), dst_indices,
                                src_indices, axis, {&stream, true}, options);
}

template <Writable Dst, Viewable Src>
void copy_indexed_async(Dst&& dst, Src&& src, OptionalView dst_indices, OptionalView src_indices,
                        int axis, const Stream& stream, const Options& options = {}) {
  detail::copy_with_any_indices(detail::as_view(dst).raw(), detail::as_view(src).raw(), dst_indices,
                                src_indices, axis, {&stream, false}, options);
}

/// Returns the positions at which a mask of one axis is true or not zero, in ascending order and on
/// the mask's device. The call runs after the work already queued on the default stream, and
/// returns when the buffer is filled.
template <Viewable Mask>
[[nodiscard]] Buffer<std::int64_t> indices_of(Mask&& mask) {
  return detail::indices_of(detail::as_view(mask).raw(), nullptr);
}

/// Returns those positions, and reads the mask after the work already queued on `stream`.
template <Viewable Mask>
[[nodiscard]] Buffer<std::int64_t> indices_of(Mask&& mask, const Stream& stream) {
  return detail::indices_of(detail::as_view(mask).raw(), &stream);
}

}  // namespace ndcopy
