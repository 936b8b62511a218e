// Gather and scatter in C: copies that select positions along one axis by arrays of indices. The
// conventions of ndcopy.h hold here.
//
// An index array has one axis, any integer type and any stride. It may be on the host, or on the
// device of either array. Indices count from 0. A negative index is out of range, unless the option
// `skip_negative` makes it padding.
//
// - Indices on the host are read during the call. If one is out of range, the call returns
//   `NDCOPY_OUT_OF_BOUNDS` and writes nothing.
// - Indices on a device are read in stream order, so keep them alive as long as the arrays. An
//   index that is out of range is skipped, the rest are copied, and the next wait for the stream
//   returns `NDCOPY_OUT_OF_BOUNDS`.
// - If a destination index repeats and `beta` is not 0, its updates are applied in the order of the
//   indices, unless the option `any_order` is set. With a `beta` of 0, each byte comes from one of
//   the repeats.
//
// In all else these calls wait, convert and fail as `ndcopy_copy` and `ndcopy_copy_async` do.
#ifndef NDCOPY_GATHER_H
#define NDCOPY_GATHER_H

#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Copies `dst[i] = src[indices[i]]` along `axis`. The other extents of the arrays must be equal.
NDCOPY_API ndcopy_status ndcopy_gather(const ndcopy_view* dst, const ndcopy_view* src,
                                       const ndcopy_view* indices, int axis,
                                       const ndcopy_stream* stream, const ndcopy_options* options);
/// Queues an `ndcopy_gather` on `stream`.
NDCOPY_API ndcopy_status ndcopy_gather_async(const ndcopy_view* dst, const ndcopy_view* src,
                                             const ndcopy_view* indices, int axis,
                                             const ndcopy_stream* stream,
                                             const ndcopy_options* options);

/// Copies `dst[indices[i]] = src[i]` along `axis`.
NDCOPY_API ndcopy_status ndcopy_scatter(const ndcopy_view* dst, const ndcopy_view* src,
                                        const ndcopy_view* indices, int axis,
                                        const ndcopy_stream* stream, const ndcopy_options* options);
/// Queues an `ndcopy_scatter` on `stream`.
NDCOPY_API ndcopy_status ndcopy_scatter_async(const ndcopy_view* dst, const ndcopy_view* src,
                                              const ndcopy_view* indices, int axis,
                                              const ndcopy_stream* stream,
                                              const ndcopy_options* options);

/// Copies `dst[dst_indices[i]] = src[src_indices[i]]` along `axis`.
NDCOPY_API ndcopy_status ndcopy_copy_indexed(const ndcopy_view* dst, const ndcopy_view* src,
                                             const ndcopy_view* dst_indices,
                                             const ndcopy_view* src_indices, int axis,
                                             const ndcopy_stream* stream,
                                             const ndcopy_options* options);
/// Queues an `ndcopy_copy_indexed` on `stream`.
NDCOPY_API ndcopy_status ndcopy_copy_indexed_async(const ndcopy_view* dst, const ndcopy_view* src,
                                                   const ndcopy_view* dst_indices,
                                                   const ndcopy_view* src_indices, int axis,
                                                   const ndcopy_stream* stream,
                                                   const ndcopy_options* options);

/// Lists the positions at which a mask of one axis is true or not zero, as ascending `int64_t`
/// values in a new buffer on the mask's device. The buffer has 8 bytes for each position and cannot
/// grow; the caller destroys it. The call runs after the work already queued on `stream`, or on the
/// default stream if that is NULL, and returns when the buffer is filled.
NDCOPY_API ndcopy_status ndcopy_indices_of(ndcopy_buffer** indices, const ndcopy_view* mask,
                                           const ndcopy_stream* stream);

#ifdef __cplusplus
}
#endif

#endif
