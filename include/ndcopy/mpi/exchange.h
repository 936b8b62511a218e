// Redistribution and halo exchange in C. The conventions of ndcopy.h hold here, and exchange.hpp
// has the whole contract of each call.
#ifndef NDCOPY_MPI_EXCHANGE_H
#define NDCOPY_MPI_EXCHANGE_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include <mpi.h>

#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A rectangular part of a global array, in one rank's memory.
typedef struct ndcopy_mpi_part {
  /// The global index of the view's first element, with one entry for each axis.
  const int64_t* origin;
  const ndcopy_view* view;
} ndcopy_mpi_part;

/// Describes a global grid of which each rank owns one box, its interior, and keeps a halo around
/// it. All fields but `origin` must be the same on every rank. Entries past `axes` are ignored.
typedef struct ndcopy_mpi_halo {
  size_t struct_size;
  int64_t axes;
  int64_t extents[NDCOPY_MAX_RANK];   ///< The extents of the global grid.
  int64_t origin[NDCOPY_MAX_RANK];    ///< The global index of the interior's first element.
  int64_t before[NDCOPY_MAX_RANK];    ///< The halo's width below the interior.
  int64_t after[NDCOPY_MAX_RANK];     ///< The halo's width above the interior.
  int64_t periodic[NDCOPY_MAX_RANK];  ///< Nonzero where the axis wraps around.
  int32_t corners;                    ///< If nonzero, exchange edges and corners too.
  int32_t accumulate;  ///< If nonzero, add each halo element to the interior element it mirrors.
} ndcopy_mpi_halo;

/// Says whether ndcopy may pass device memory to MPI.
typedef int32_t ndcopy_mpi_gpu_aware;
enum {
  NDCOPY_MPI_GPU_AWARE_AUTOMATIC = 0,
  NDCOPY_MPI_GPU_AWARE_NO = 1,
  NDCOPY_MPI_GPU_AWARE_YES = 2
};

/// The options of an exchange, which may differ between ranks. Pass NULL for the defaults.
typedef struct ndcopy_mpi_options {
  size_t struct_size;
  ndcopy_mpi_gpu_aware gpu_aware;
  int32_t own_through_mpi;  ///< If nonzero, send a rank's own part to itself as a message.
  int64_t threads;          ///< The most host threads to use; 0 means `ndcopy_host_threads`.
  int64_t messages_only;    ///< If nonzero, share no memory with the ranks of this node.
} ndcopy_mpi_options;

/// A planned exchange, to run many times on the same arrays, which the caller keeps allocated. Only
/// one thread may use it at a time.
typedef struct ndcopy_mpi_exchange ndcopy_mpi_exchange;

/// Plans a redistribution, which fills each wanted part of a global array from the parts that the
/// ranks hold.
///
/// The call is collective over `comm`. If any rank fails or the ranks disagree, all get the same
/// status and message. The structs are read only during the call.
NDCOPY_API ndcopy_status ndcopy_mpi_plan_redistribution(
    ndcopy_mpi_exchange** exchange, MPI_Comm comm, int axes, const int64_t* extents,
    size_t wanted_count, const ndcopy_mpi_part* wanted, size_t held_count,
    const ndcopy_mpi_part* held, const ndcopy_mpi_options* options);

/// Plans an exchange that fills the halos of `fields`, or accumulates them. Each view covers the
/// interior and its halo. The call is collective, and fails as `ndcopy_mpi_plan_redistribution`
/// does.
NDCOPY_API ndcopy_status ndcopy_mpi_plan_halo(ndcopy_mpi_exchange** exchange, MPI_Comm comm,
                                              const ndcopy_mpi_halo* halo, size_t field_count,
                                              const ndcopy_view* const* fields,
                                              const ndcopy_mpi_options* options);

/// Starts the exchange and finishes it. This call and the next two run after the work already
/// queued on `stream`, or on the devices' default streams if it is NULL.
NDCOPY_API ndcopy_status ndcopy_mpi_run(ndcopy_mpi_exchange* exchange, const ndcopy_stream* stream);
/// Starts the exchange. Returns once it has read all its sources, and waits for no other rank.
NDCOPY_API ndcopy_status ndcopy_mpi_start(ndcopy_mpi_exchange* exchange,
                                          const ndcopy_stream* stream);
/// Waits for the messages, and returns when the destinations are written.
NDCOPY_API ndcopy_status ndcopy_mpi_finish(ndcopy_mpi_exchange* exchange,
                                           const ndcopy_stream* stream);
/// Lets MPI make progress, and tells whether `ndcopy_mpi_finish` could return without waiting for
/// another rank.
NDCOPY_API ndcopy_status ndcopy_mpi_ready(bool* ready, ndcopy_mpi_exchange* exchange);
/// Frees the exchange, after waiting for the messages of a run that was not finished. It may be
/// called after `MPI_Finalize`.
NDCOPY_API void ndcopy_mpi_destroy(ndcopy_mpi_exchange* exchange);

/// Counts what one run moves on this rank.
typedef struct ndcopy_mpi_traffic {
  size_t struct_size;
  int64_t ranks_sent_to;
  int64_t ranks_received_from;
  int64_t bytes_sent;
  int64_t bytes_received;
  int64_t bytes_copied;  ///< The bytes copied directly from the rank's own part.
  ndcopy_memory send_memory;
  ndcopy_memory receive_memory;
  int64_t bytes_shared;  ///< The part of `bytes_sent` that goes through shared memory.
} ndcopy_mpi_traffic;

NDCOPY_API ndcopy_status ndcopy_mpi_traffic_of_sized(ndcopy_mpi_traffic* traffic,
                                                     size_t struct_size,
                                                     const ndcopy_mpi_exchange* exchange);

/// Counts what one run of the exchange moves on this rank.
static inline ndcopy_status ndcopy_mpi_traffic_of(ndcopy_mpi_traffic* traffic,
                                                  const ndcopy_mpi_exchange* exchange) {
  return ndcopy_mpi_traffic_of_sized(traffic, sizeof *traffic, exchange);
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
