// Batches in C, which do many copies in one call. The conventions of ndcopy.h hold here.
#ifndef NDCOPY_BATCH_H
#define NDCOPY_BATCH_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A list of copies, of any shapes, layouts, types and devices. It does not own their memory.
/// Threads may share a batch while none of them adds to it.
///
/// Entries run in no particular order. They may read the same bytes, but no entry may write a byte
/// that another reads or writes.
typedef struct ndcopy_batch ndcopy_batch;

/// Creates an empty batch.
NDCOPY_API ndcopy_status ndcopy_batch_create(ndcopy_batch** batch);
/// Appends an entry. The call copies and checks each view, but does not yet check that the two
/// match. It touches neither the memory nor a driver.
NDCOPY_API ndcopy_status ndcopy_batch_add(ndcopy_batch* batch, const ndcopy_view* dst,
                                          const ndcopy_view* src);
/// Returns the number of entries, or 0 for a NULL batch.
NDCOPY_API size_t ndcopy_batch_size(const ndcopy_batch* batch);
/// Frees the batch without waiting. Its queued copies and the plans made from it stay valid.
NDCOPY_API void ndcopy_batch_destroy(ndcopy_batch* batch);

/// Does every copy of the batch in a few launches, as `ndcopy_copy` would with these options, and
/// returns when all are complete. The copies run after the work already queued on `stream`, which
/// may belong to any entry's device. If `stream` is NULL, they run after the work on the default
/// streams of those devices.
///
/// Before it writes anything, the call returns `NDCOPY_ENTRIES_CONFLICT` if entries conflict, or
/// the status with which `ndcopy_copy` would refuse an entry.
NDCOPY_API ndcopy_status ndcopy_copy_batch(const ndcopy_batch* batch, const ndcopy_stream* stream,
                                           const ndcopy_options* options);
/// Queues the batch on `stream`, as `ndcopy_copy_async` queues a copy. Keep the arrays alive until
/// the copies are complete. `batch` itself is read only during the call.
NDCOPY_API ndcopy_status ndcopy_copy_batch_async(const ndcopy_batch* batch,
                                                 const ndcopy_stream* stream,
                                                 const ndcopy_options* options);

/// A batch that is checked once, to run many times on the same memory. Its tables stay on the
/// device. The caller keeps the arrays allocated, and pinned if they were. Threads may share a
/// plan. It may be destroyed while its work is still running, and before a graph that has captured
/// it.
typedef struct ndcopy_batch_plan ndcopy_batch_plan;

/// Plans the batch, and waits for its tables to reach the device. It touches no element, and
/// refuses what `ndcopy_copy_batch` would refuse. The timer in `options` must outlive the runs, and
/// so must the memory of a scale and a bias.
NDCOPY_API ndcopy_status ndcopy_batch_plan_create(ndcopy_batch_plan** plan,
                                                  const ndcopy_batch* batch,
                                                  const ndcopy_options* options);
/// Runs the plan, and waits and fails as `ndcopy_copy_batch` does.
NDCOPY_API ndcopy_status ndcopy_batch_plan_run(const ndcopy_batch_plan* plan,
                                               const ndcopy_stream* stream);
/// Queues a run, as `ndcopy_copy_batch_async` does.
NDCOPY_API ndcopy_status ndcopy_batch_plan_run_async(const ndcopy_batch_plan* plan,
                                                     const ndcopy_stream* stream);
/// Frees the plan. Runs that are already queued still complete.
NDCOPY_API void ndcopy_batch_plan_destroy(ndcopy_batch_plan* plan);

NDCOPY_API ndcopy_status ndcopy_batch_plan_explain_sized(ndcopy_explanation* explanation,
                                                         size_t struct_size,
                                                         const ndcopy_batch_plan* plan);

/// Describes the work of one blocking run.
static inline ndcopy_status ndcopy_batch_plan_explain(ndcopy_explanation* explanation,
                                                      const ndcopy_batch_plan* plan) {
  return ndcopy_batch_plan_explain_sized(explanation, sizeof *explanation, plan);
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
