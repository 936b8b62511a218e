// Copies many pairs of arrays by the same indices, from C. The conventions of ndcopy.h hold here.
#ifndef NDCOPY_INDEXED_PLAN_H
#define NDCOPY_INDEXED_PLAN_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include "ndcopy/batch.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Holds pairs of arrays that are checked once, and copied by new indices in each run. For each
/// pair, a run copies `dst[dst_indices[i]] = src[src_indices[i]]` along one axis, as
/// `ndcopy_copy_indexed` would. Pairs that differ only in their addresses share a launch.
///
/// The caller keeps the arrays allocated, and pinned if they were. Threads may share a plan. It may
/// be destroyed while its work is still running, and before a graph that has captured it.
typedef struct ndcopy_indexed_plan ndcopy_indexed_plan;

/// Plans the pairs, and waits for a table to reach the device. It touches no element. The two views
/// of a pair may differ in extent only along `axis`. The plan does not need `pairs` afterwards, but
/// the timer in `options` must outlive its runs.
///
/// The call refuses any pair that `ndcopy_copy_indexed` would refuse. It returns
/// `NDCOPY_ENTRIES_CONFLICT` if a destination shares bytes with either array of another pair.
NDCOPY_API ndcopy_status ndcopy_indexed_plan_create(ndcopy_indexed_plan** plan,
                                                    const ndcopy_batch* pairs, int axis,
                                                    const ndcopy_options* options);
/// Makes a plan for the pairs `start` to `stop - 1`. It shares the tables of `plan`, and the two
/// may be destroyed in either order.
NDCOPY_API ndcopy_status ndcopy_indexed_plan_slice(ndcopy_indexed_plan** part,
                                                   const ndcopy_indexed_plan* plan, size_t start,
                                                   size_t stop);
/// Returns the number of pairs, or 0 for a NULL plan.
NDCOPY_API size_t ndcopy_indexed_plan_size(const ndcopy_indexed_plan* plan);

/// Copies every pair, and waits and fails as `ndcopy_copy_indexed` does. One of the two arrays of
/// indices may be NULL. That side then uses the indices 0, 1, 2, ..., and its extent along the axis
/// must equal the number of indices of the other side.
NDCOPY_API ndcopy_status ndcopy_indexed_plan_run(const ndcopy_indexed_plan* plan,
                                                 const ndcopy_view* dst_indices,
                                                 const ndcopy_view* src_indices,
                                                 const ndcopy_stream* stream);
/// Queues a run, as `ndcopy_copy_indexed_async` does.
NDCOPY_API ndcopy_status ndcopy_indexed_plan_run_async(const ndcopy_indexed_plan* plan,
                                                       const ndcopy_view* dst_indices,
                                                       const ndcopy_view* src_indices,
                                                       const ndcopy_stream* stream);
/// Frees the plan. Runs that are already queued still complete.
NDCOPY_API void ndcopy_indexed_plan_destroy(ndcopy_indexed_plan* plan);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
