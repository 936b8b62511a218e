// Fields in C. A field is a host array with a mirror on a device, and transfers its blocks only
// when they are stale and will be read. The conventions of ndcopy.h hold here. field.hpp,
// chunk_loop.hpp and compaction.hpp define the terms, and say more of each call.
#ifndef NDCOPY_FIELD_H
#define NDCOPY_FIELD_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

// Fields ------------------------------------------------------------------------------------------

/// A host array with a dense mirror on a device.
typedef struct ndcopy_field ndcopy_field;

/// Names one side of a field: its host array, or its mirror on the device.
typedef int32_t ndcopy_location;
enum { NDCOPY_ON_HOST = 0, NDCOPY_ON_DEVICE = 1 };

/// Says what an access does with the elements. With `NDCOPY_WRITE`, the caller must set every
/// element, because the old values are not transferred.
typedef int32_t ndcopy_intent;
enum { NDCOPY_READ = 0, NDCOPY_WRITE = 1, NDCOPY_READ_WRITE = 2 };

/// Selects the blocks `start` to `stop - 1`. A NULL pointer to this struct selects all blocks.
typedef struct ndcopy_blocks {
  int64_t start;
  int64_t stop;
} ndcopy_blocks;

/// Names the runtime, if any, in which a mirror is registered as the device copy of its host array.
typedef int64_t ndcopy_mapping;
enum { NDCOPY_MAPPING_NONE = 0, NDCOPY_MAPPING_OPENACC = 1, NDCOPY_MAPPING_OPENMP = 2 };

/// The options of a field. Set `struct_size` and the options that you need, or pass NULL for the
/// defaults.
typedef struct ndcopy_field_options {
  size_t struct_size;
  ndcopy_dtype mirror_dtype;   ///< The mirror's element type; 0 means the host's.
  const int64_t* mirror_axes;  ///< All the axes, the slowest first; NULL means the host's order.
  int32_t has_block_axis;      ///< If zero, the block axis is the host's slowest.
  int32_t block_axis;
  int32_t pinned;  ///< If nonzero, allocate pinned host memory, or pin the array that is wrapped.
  int32_t pooled;  ///< If nonzero, take the host memory from the process's pool.
  ndcopy_mapping mapping;  ///< Lets that runtime's kernels find the host array present.
} ndcopy_field_options;

/// Creates a field that owns a dense host array. Each side is allocated when it is first needed.
NDCOPY_API ndcopy_status ndcopy_field_create(ndcopy_field** field, const ndcopy_device* device,
                                             ndcopy_dtype dtype, int rank, const int64_t* extents,
                                             ndcopy_order order,
                                             const ndcopy_field_options* options);
/// Creates a field from a host array of any strides, which the caller keeps alive until the field
/// is closed. Never wrap the same elements twice, as each field would miss the other's writes; wrap
/// them once, and take members.
NDCOPY_API ndcopy_status ndcopy_field_wrap(ndcopy_field** field, const ndcopy_device* device,
                                           const ndcopy_view* array,
                                           const ndcopy_field_options* options);
/// Creates a member for one index of an axis, and drops that axis. A member is a field that shares
/// the host array, mirror and freshness of `parent`. It refuses every use once `parent` is closed.
NDCOPY_API ndcopy_status ndcopy_field_member(ndcopy_field** member, ndcopy_field* parent, int axis,
                                             int64_t index);
/// Creates a member for the indices `start` to `stop - 1` of an axis.
NDCOPY_API ndcopy_status ndcopy_field_member_range(ndcopy_field** member, ndcopy_field* parent,
                                                   int axis, int64_t start, int64_t stop);
/// Creates a field that owns its memory, with the extents, types, options and values of `field`.
/// The call copies the values at `location`, and waits for the copy.
NDCOPY_API ndcopy_status ndcopy_field_clone(ndcopy_field** clone, const ndcopy_field* field,
                                            ndcopy_location location);
/// Gives a field that owns its memory new extents of the same rank. The elements get the value of
/// the last fill, or else are unspecified. No other thread may use the field during the call.
NDCOPY_API ndcopy_status ndcopy_field_resize(ndcopy_field* field, int rank, const int64_t* extents);
/// Writes the current values back to a wrapped array, waits for all work, and frees both sides.
/// After a failure the field stays open and keeps its data. The handle still needs
/// `ndcopy_field_destroy`.
NDCOPY_API ndcopy_status ndcopy_field_close(ndcopy_field* field);
/// Closes the field without writing anything back to a wrapped array.
NDCOPY_API ndcopy_status ndcopy_field_close_discarding(ndcopy_field* field);
/// Frees the handle. If the field is open, it is closed as soon as its accesses have ended, and a
/// failure cannot be reported.
NDCOPY_API void ndcopy_field_destroy(ndcopy_field* field);

/// Sets every element to `*value`, which is one element of `dtype` and is read during the call.
/// Each side is filled when it is next read; a member is filled at once.
NDCOPY_API ndcopy_status ndcopy_field_fill(ndcopy_field* field, const void* value,
                                           ndcopy_dtype dtype);
/// Queues the transfers that a read would need. Later accesses to those blocks wait for them.
NDCOPY_API ndcopy_status ndcopy_field_prefetch(const ndcopy_field* field, ndcopy_location location,
                                               const ndcopy_stream* stream,
                                               const ndcopy_blocks* blocks);
/// Queues a transfer to `location` even for blocks that are fresh there. If `stream` is NULL, the
/// transfer runs after the work on the default stream, and the call waits for it.
NDCOPY_API ndcopy_status ndcopy_field_force(ndcopy_field* field, ndcopy_location location,
                                            const ndcopy_stream* stream,
                                            const ndcopy_blocks* blocks);
/// Discards the values at `location` without a transfer. The other side's values become the current
/// ones.
NDCOPY_API ndcopy_status ndcopy_field_discard(ndcopy_field* field, ndcopy_location location,
                                              const ndcopy_blocks* blocks);
/// Downloads the blocks that are fresh only in the mirror, waits for the mirror's work, and frees
/// the mirror.
NDCOPY_API ndcopy_status ndcopy_field_drop_mirror(ndcopy_field* field);
/// Tells whether all these blocks are fresh at `location`, or already being transferred there.
NDCOPY_API ndcopy_status ndcopy_field_is_fresh(bool* fresh, const ndcopy_field* field,
                                               ndcopy_location location,
                                               const ndcopy_blocks* blocks);
/// Frees the host memory that closed fields have left in their pool, and returns its size in bytes.
NDCOPY_API size_t ndcopy_release_field_pool(void);

/// Counts the transfers and the memory of one field. Transferred bytes are counted in the mirror's
/// type. Times cover the transfers that are complete.
typedef struct ndcopy_field_counts {
  size_t struct_size;
  int64_t transfers_to_device;
  int64_t transfers_to_host;
  int64_t bytes_to_device;
  int64_t bytes_to_host;
  double seconds_to_device;
  double seconds_to_host;
  int64_t host_bytes;    ///< The bytes now allocated on the host; 0 for a wrapped array.
  int64_t device_bytes;  ///< The bytes now allocated for the mirror.
} ndcopy_field_counts;

NDCOPY_API ndcopy_status ndcopy_field_statistics_sized(ndcopy_field_counts* counts,
                                                       size_t struct_size,
                                                       const ndcopy_field* field);

/// Gives the field's counters. Does not wait, and works on a closed field too.
static inline ndcopy_status ndcopy_field_statistics(ndcopy_field_counts* counts,
                                                    const ndcopy_field* field) {
  return ndcopy_field_statistics_sized(counts, sizeof *counts, field);
}

/// Describes the axes of a field. Entries past `rank` are 0.
typedef struct ndcopy_field_shape {
  size_t struct_size;
  int64_t rank;
  int64_t block_axis;  ///< A field of rank 0 is a single block, and has -1 here.
  int64_t extents[NDCOPY_MAX_RANK];
} ndcopy_field_shape;

NDCOPY_API ndcopy_status ndcopy_field_shape_of_sized(ndcopy_field_shape* shape, size_t struct_size,
                                                     const ndcopy_field* field);

/// Gives the field's rank, block axis and extents.
static inline ndcopy_status ndcopy_field_shape_of(ndcopy_field_shape* shape,
                                                  const ndcopy_field* field) {
  return ndcopy_field_shape_of_sized(shape, sizeof *shape, field);
}

/// Holds totals over all fields of the process. A member counts only as a part of its parent.
typedef struct ndcopy_field_total_counts {
  size_t struct_size;
  int64_t fields;  ///< The number of fields that are open now.
  int64_t peak_fields;
  int64_t host_bytes;  ///< The bytes now allocated on the host, without wrapped arrays.
  int64_t peak_host_bytes;
  int64_t device_bytes;  ///< The bytes now allocated for mirrors.
  int64_t peak_device_bytes;
  int64_t transfers_to_device;  ///< This and the next three include closed fields.
  int64_t transfers_to_host;
  int64_t bytes_to_device;
  int64_t bytes_to_host;
} ndcopy_field_total_counts;

NDCOPY_API ndcopy_status ndcopy_field_totals_sized(ndcopy_field_total_counts* totals,
                                                   size_t struct_size);

/// Gives the totals over all fields. Does not wait.
static inline ndcopy_status ndcopy_field_totals(ndcopy_field_total_counts* totals) {
  return ndcopy_field_totals_sized(totals, sizeof *totals);
}

// Accesses ----------------------------------------------------------------------------------------

/// Lets its holder use some blocks of a field. Until it is released, a conflicting access is
/// refused with `NDCOPY_ACCESS_CONFLICT`.
typedef struct ndcopy_access ndcopy_access;

NDCOPY_API ndcopy_status ndcopy_field_access_sized(ndcopy_access** access, ndcopy_view* view,
                                                   size_t struct_size, ndcopy_field* field,
                                                   ndcopy_location location, ndcopy_intent intent,
                                                   const ndcopy_stream* stream,
                                                   const ndcopy_blocks* blocks);

/// Gives a view of the blocks on one side, and transfers those that are stale and will be read.
/// With a stream, the transfer is queued on it: queue your work there, and then release the access.
/// If `stream` is NULL, the call waits for the transfer.
///
/// If `stream` is NULL, `access` may be NULL too, and the call then allocates no handle. The view
/// is valid until the next conflicting access. Work that uses it must by then be complete, or be
/// queued on the device's default stream. A live access that conflicts refuses such a call, but
/// another call without a handle never does.
static inline ndcopy_status ndcopy_field_access(ndcopy_access** access, ndcopy_view* view,
                                                ndcopy_field* field, ndcopy_location location,
                                                ndcopy_intent intent, const ndcopy_stream* stream,
                                                const ndcopy_blocks* blocks) {
  return ndcopy_field_access_sized(access, view, sizeof *view, field, location, intent, stream,
                                   blocks);
}

NDCOPY_API ndcopy_status ndcopy_field_block_view_sized(ndcopy_view* view, size_t struct_size,
                                                       ndcopy_field* field, ndcopy_intent intent,
                                                       int64_t block);

/// Gives one block of the host array, without the block axis, to a thread of a parallel loop over
/// blocks. The view is valid as long as that of an access without a handle. The call takes no lock
/// if the block is fresh and no queued work uses it. To read a stale block, it fetches the whole
/// contiguous range of stale blocks around it in one transfer, and waits.
static inline ndcopy_status ndcopy_field_block_view(ndcopy_view* view, ndcopy_field* field,
                                                    ndcopy_intent intent, int64_t block) {
  return ndcopy_field_block_view_sized(view, sizeof *view, field, intent, block);
}

NDCOPY_API ndcopy_status ndcopy_field_mapped_view_sized(ndcopy_view* view, size_t struct_size,
                                                        ndcopy_field* field,
                                                        const ndcopy_blocks* blocks);

/// Gives the host addresses by which OpenACC or OpenMP kernels refer to these blocks of the mirror.
/// The field must have a `mapping`. The call allocates both sides but transfers nothing, so also
/// take an access to the device.
static inline ndcopy_status ndcopy_field_mapped_view(ndcopy_view* view, ndcopy_field* field,
                                                     const ndcopy_blocks* blocks) {
  return ndcopy_field_mapped_view_sized(view, sizeof *view, field, blocks);
}

/// Returns the `cl_mem` that an OpenCL kernel needs, or NULL for a NULL access.
NDCOPY_API void* ndcopy_access_native(const ndcopy_access* access);
/// Returns the distance in bytes from the start of that `cl_mem` to the view's data, or 0 for a
/// NULL access.
NDCOPY_API size_t ndcopy_access_native_offset(const ndcopy_access* access);
/// Ends the access without waiting for its work, and frees the handle even if it fails. Accepts
/// NULL.
NDCOPY_API ndcopy_status ndcopy_access_release(ndcopy_access* access);

// Groups ------------------------------------------------------------------------------------------

/// Transfers the stale blocks of several fields of one device as one batch. The group does not keep
/// the fields alive.
typedef struct ndcopy_field_group ndcopy_field_group;

NDCOPY_API ndcopy_status ndcopy_field_group_create(ndcopy_field_group** group, size_t count,
                                                   ndcopy_field* const* fields);
/// Prefetches each field, as `ndcopy_field_prefetch` does.
NDCOPY_API ndcopy_status ndcopy_field_group_prefetch(const ndcopy_field_group* group,
                                                     ndcopy_location location,
                                                     const ndcopy_stream* stream,
                                                     const ndcopy_blocks* blocks);
/// Does the same transfers, and returns when they are complete.
NDCOPY_API ndcopy_status ndcopy_field_group_fetch(const ndcopy_field_group* group,
                                                  ndcopy_location location,
                                                  const ndcopy_blocks* blocks);
NDCOPY_API void ndcopy_field_group_destroy(ndcopy_field_group* group);

// Chunks ------------------------------------------------------------------------------------------

/// Passes fields through a few slots of device memory, and overlaps upload, kernel and download.
/// The loop does not keep the fields alive.
typedef struct ndcopy_chunk_loop ndcopy_chunk_loop;
/// The range of blocks that a loop passes to its kernel. It is valid only during that call.
typedef struct ndcopy_chunk ndcopy_chunk;

/// The options of a loop over chunks. Pass NULL for the defaults.
typedef struct ndcopy_chunk_options {
  size_t struct_size;
  int64_t blocks;  ///< The number of blocks in a chunk; 0 chooses it from their size.
  int64_t slots;   ///< The number of chunks on the device at one time; 0 means 4.
} ndcopy_chunk_options;

/// The caller's function, which queues the work for one chunk on `stream`. If it returns a status
/// other than `NDCOPY_OK`, the loop ends and returns that status. The earlier chunks are then still
/// downloaded, and the other blocks keep their values.
typedef ndcopy_status (*ndcopy_kernel)(const ndcopy_chunk* chunk, ndcopy_blocks blocks,
                                       const ndcopy_stream* stream, void* user);

/// Creates a loop, and allocates its slots. The fields must have the same device and the same
/// number of blocks. The loop uploads a field unless its intent is `NDCOPY_WRITE`, and downloads it
/// unless its intent is `NDCOPY_READ`.
NDCOPY_API ndcopy_status ndcopy_chunk_loop_create(ndcopy_chunk_loop** loop, size_t count,
                                                  ndcopy_field* const* fields,
                                                  const ndcopy_intent* intents,
                                                  const ndcopy_chunk_options* options);
/// Calls `kernel` on this thread for each chunk, and returns when the last chunk is downloaded. If
/// `stream` is NULL, the loop uses a stream of its own.
NDCOPY_API ndcopy_status ndcopy_chunk_loop_run(const ndcopy_chunk_loop* loop, ndcopy_kernel kernel,
                                               void* user, const ndcopy_stream* stream);
/// Calls `kernel` in the same way, but does not wait for the last download. Later work on `stream`
/// waits for it.
NDCOPY_API ndcopy_status ndcopy_chunk_loop_run_async(const ndcopy_chunk_loop* loop,
                                                     ndcopy_kernel kernel, void* user,
                                                     const ndcopy_stream* stream);
/// Waits for the loop's work, and frees the loop.
NDCOPY_API void ndcopy_chunk_loop_destroy(ndcopy_chunk_loop* loop);

NDCOPY_API ndcopy_status ndcopy_chunk_view_sized(ndcopy_view* view, size_t struct_size,
                                                 const ndcopy_chunk* chunk,
                                                 const ndcopy_field* field);

/// Gives the chunk's part of `field`: a dense array on the device, with the type and axis order of
/// the field's mirror, whose blocks count from 0.
static inline ndcopy_status ndcopy_chunk_view(ndcopy_view* view, const ndcopy_chunk* chunk,
                                              const ndcopy_field* field) {
  return ndcopy_chunk_view_sized(view, sizeof *view, chunk, field);
}

/// Gives the `cl_mem` that an OpenCL kernel needs. The chunk's part of `field` starts at offset 0.
NDCOPY_API ndcopy_status ndcopy_chunk_native(void** native, const ndcopy_chunk* chunk,
                                             const ndcopy_field* field);

// Compaction --------------------------------------------------------------------------------------

/// Lists the columns that a mask selects. It gathers them from full fields, which have the mask's
/// blocks and columns, into dense fields, and scatters them back. Threads may share it.
typedef struct ndcopy_compaction ndcopy_compaction;

/// The options of a compaction. Pass NULL for the defaults.
typedef struct ndcopy_compaction_options {
  size_t struct_size;
  /// The number of columns in a dense block; 0 means as many as in a block of the mask.
  int64_t columns_per_block;
  /// Only the first `*columns` columns of the mask can be selected; NULL means all.
  const int64_t* columns;
  /// Only the columns of these blocks can be selected; NULL means all.
  const ndcopy_blocks* blocks;
  /// If zero, the column axis is each host array's fastest axis other than its block axis.
  int32_t has_column_axis;
  int32_t column_axis;
} ndcopy_compaction_options;

/// Creates a compaction. It reads the mask during the call, and so waits for work that writes it.
/// The mask has a block axis and a column axis, and selects the columns at which it is true or not
/// zero. A mask with a third axis, of levels, selects single levels of columns.
NDCOPY_API ndcopy_status ndcopy_compaction_create(ndcopy_compaction** compaction,
                                                  const ndcopy_field* mask,
                                                  const ndcopy_compaction_options* options);
NDCOPY_API void ndcopy_compaction_destroy(ndcopy_compaction* compaction);

/// Returns the number of selected columns. This and the next two return 0 for a NULL compaction.
NDCOPY_API int64_t ndcopy_compaction_count(const ndcopy_compaction* compaction);
/// Returns the number of columns in a dense block.
NDCOPY_API int64_t ndcopy_compaction_columns_per_block(const ndcopy_compaction* compaction);
/// Returns the number of dense blocks that hold the selected columns.
NDCOPY_API int64_t ndcopy_compaction_blocks(const ndcopy_compaction* compaction);

/// Creates a dense field with the types and options of `full`. Its elements are unspecified.
NDCOPY_API ndcopy_status ndcopy_compaction_make_dense(ndcopy_field** dense,
                                                      const ndcopy_compaction* compaction,
                                                      const ndcopy_field* full);
/// Writes each dense field from its full field, at `location`, and waits for that. The rest of the
/// last block repeats the last selected column.
NDCOPY_API ndcopy_status ndcopy_compaction_gather(const ndcopy_compaction* compaction, size_t count,
                                                  ndcopy_field* const* dense,
                                                  ndcopy_field* const* full,
                                                  ndcopy_location location);
/// Writes the selected columns of each full field from its dense field, and waits for that.
NDCOPY_API ndcopy_status ndcopy_compaction_scatter(const ndcopy_compaction* compaction,
                                                   size_t count, ndcopy_field* const* full,
                                                   ndcopy_field* const* dense,
                                                   ndcopy_location location);
/// These two queue the same work on `stream`, which may not be NULL.
NDCOPY_API ndcopy_status ndcopy_compaction_gather_async(const ndcopy_compaction* compaction,
                                                        size_t count, ndcopy_field* const* dense,
                                                        ndcopy_field* const* full,
                                                        ndcopy_location location,
                                                        const ndcopy_stream* stream);
NDCOPY_API ndcopy_status ndcopy_compaction_scatter_async(const ndcopy_compaction* compaction,
                                                         size_t count, ndcopy_field* const* full,
                                                         ndcopy_field* const* dense,
                                                         ndcopy_location location,
                                                         const ndcopy_stream* stream);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
