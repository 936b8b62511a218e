// Many copies in one call, from C. The conventions of ndcopy.h hold here.
#ifndef NDCOPY_BATCH_H
#define NDCOPY_BATCH_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A list of copies, of any shapes, layouts, types and devices. Threads may share one that none of
/// them is adding to.
///
/// Entries run in no particular order. They may share what they read, but no entry may write a byte
/// that another reads or writes.
typedef struct ndcopy_batch ndcopy_batch;

/// An empty batch.
NDCOPY_API ndcopy_status ndcopy_batch_create(ndcopy_batch** batch);
/// Appends an entry. Reads the structs during the call, and checks each view but not the pair.
/// Touches neither the memory nor a driver.
NDCOPY_API ndcopy_status ndcopy_batch_add(ndcopy_batch* batch, const ndcopy_view* dst,
                                          const ndcopy_view* src);
/// The number of entries; 0 for a NULL batch.
NDCOPY_API size_t ndcopy_batch_size(const ndcopy_batch* batch);
/// Plans that were made from the batch, and its queued copies, do not need it.
NDCOPY_API void ndcopy_batch_destroy(ndcopy_batch* batch);

/// Does every copy of the batch, as `ndcopy_copy` would and with the same options, in a few
/// launches. Follows the earlier work of `stream`, which may belong to any entry's device, or of
/// the default streams of those devices if it is NULL.
///
/// Gives `NDCOPY_ENTRIES_CONFLICT`, or what `ndcopy_copy` would refuse of an entry, before anything
/// is written.
NDCOPY_API ndcopy_status ndcopy_copy_batch(const ndcopy_batch* batch, const ndcopy_stream* stream,
                                           const ndcopy_options* options);
/// Queues the batch, as `ndcopy_copy_async` does a copy. `batch` is read during the call only.
NDCOPY_API ndcopy_status ndcopy_copy_batch_async(const ndcopy_batch* batch,
                                                 const ndcopy_stream* stream,
                                                 const ndcopy_options* options);

/// A batch that is checked once and whose tables stay on the device, to run many times on the same
/// memory. That memory must stay allocated, and pinned if it was. Threads may share a plan. It may
/// be destroyed with work in flight, and before a graph that has captured it.
typedef struct ndcopy_batch_plan ndcopy_batch_plan;

/// Touches no element, but waits for its tables to reach the device. Refuses what
/// `ndcopy_copy_batch` would. A timer must outlive the runs.
NDCOPY_API ndcopy_status ndcopy_batch_plan_create(ndcopy_batch_plan** plan,
                                                  const ndcopy_batch* batch,
                                                  const ndcopy_options* options);
/// As `ndcopy_copy_batch` and `ndcopy_copy_batch_async`.
NDCOPY_API ndcopy_status ndcopy_batch_plan_run(const ndcopy_batch_plan* plan,
                                               const ndcopy_stream* stream);
NDCOPY_API ndcopy_status ndcopy_batch_plan_run_async(const ndcopy_batch_plan* plan,
                                                     const ndcopy_stream* stream);
NDCOPY_API void ndcopy_batch_plan_destroy(ndcopy_batch_plan* plan);

NDCOPY_API ndcopy_status ndcopy_batch_plan_explain_sized(ndcopy_explanation* explanation,
                                                         size_t struct_size,
                                                         const ndcopy_batch_plan* plan);

/// The work of one blocking run.
static inline ndcopy_status ndcopy_batch_plan_explain(ndcopy_explanation* explanation,
                                                      const ndcopy_batch_plan* plan) {
  return ndcopy_batch_plan_explain_sized(explanation, sizeof *explanation, plan);
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
