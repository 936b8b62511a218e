// The C interface to redistribution and halo exchange. It keeps the conventions of ndcopy.h and
// follows exchange.hpp, which has the whole contract.
#ifndef NDCOPY_MPI_EXCHANGE_H
#define NDCOPY_MPI_EXCHANGE_H

// NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, whoever includes it
#include <mpi.h>

#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A box of a global array in one rank's memory.
typedef struct ndcopy_mpi_part {
  const int64_t* origin;  ///< The global index of the view's first element: one entry an axis.
  const ndcopy_view* view;
} ndcopy_mpi_part;

/// A global grid of which each rank owns one box, its interior, and keeps a halo around it. All but
/// `origin` must be the same on every rank. Entries past `axes` are ignored.
typedef struct ndcopy_mpi_halo {
  size_t struct_size;
  int64_t axes;
  int64_t extents[NDCOPY_MAX_RANK];   ///< Of the global grid.
  int64_t origin[NDCOPY_MAX_RANK];    ///< The global index of the interior's first element.
  int64_t before[NDCOPY_MAX_RANK];    ///< The halo's width below the interior.
  int64_t after[NDCOPY_MAX_RANK];     ///< Its width above the interior.
  int64_t periodic[NDCOPY_MAX_RANK];  ///< Nonzero where the axis wraps around.
  int32_t corners;                    ///< If nonzero, exchange edges and corners too.
  int32_t accumulate;  ///< If nonzero, add each halo element to the interior element it mirrors.
} ndcopy_mpi_halo;

/// Whether MPI may be given device memory.
typedef int32_t ndcopy_mpi_gpu_aware;
enum {
  NDCOPY_MPI_GPU_AWARE_AUTOMATIC = 0,
  NDCOPY_MPI_GPU_AWARE_NO = 1,
  NDCOPY_MPI_GPU_AWARE_YES = 2
};

/// Pass NULL for the defaults. Ranks may differ in these.
typedef struct ndcopy_mpi_options {
  size_t struct_size;
  ndcopy_mpi_gpu_aware gpu_aware;
  int32_t own_through_mpi;  ///< If nonzero, send a rank's own part to itself as a message.
  int64_t threads;          ///< The most host threads to use; 0 means `ndcopy_host_threads`.
  int64_t messages_only;    ///< If nonzero, share no memory with the ranks of this node.
} ndcopy_mpi_options;

/// A planned exchange, to run many times on the same memory. It serves one thread at a time.
typedef struct ndcopy_mpi_exchange ndcopy_mpi_exchange;

/// Plans to fill each wanted part from the parts that the ranks hold of a global array.
///
/// Collective over `comm`. If any rank fails or the ranks disagree, all get the same status and
/// message. The structs are read during the call only.
NDCOPY_API ndcopy_status ndcopy_mpi_plan_redistribution(
    ndcopy_mpi_exchange** exchange, MPI_Comm comm, int axes, const int64_t* extents,
    size_t wanted_count, const ndcopy_mpi_part* wanted, size_t held_count,
    const ndcopy_mpi_part* held, const ndcopy_mpi_options* options);

/// Plans to fill the halos of `fields`, or to accumulate them. Each view covers the interior and
/// its halo. Collective, and fails, as above.
NDCOPY_API ndcopy_status ndcopy_mpi_plan_halo(ndcopy_mpi_exchange** exchange, MPI_Comm comm,
                                              const ndcopy_mpi_halo* halo, size_t field_count,
                                              const ndcopy_view* const* fields,
                                              const ndcopy_mpi_options* options);

/// Starts, then finishes. These three follow the earlier work of `stream`, or of the devices'
/// default streams if it is NULL.
NDCOPY_API ndcopy_status ndcopy_mpi_run(ndcopy_mpi_exchange* exchange, const ndcopy_stream* stream);
/// Returns once it has read all of its sources, and waits for no other rank.
NDCOPY_API ndcopy_status ndcopy_mpi_start(ndcopy_mpi_exchange* exchange,
                                          const ndcopy_stream* stream);
/// Returns when the data has landed.
NDCOPY_API ndcopy_status ndcopy_mpi_finish(ndcopy_mpi_exchange* exchange,
                                           const ndcopy_stream* stream);
/// Lets MPI move the messages, and tells whether finishing would wait for no other rank.
NDCOPY_API ndcopy_status ndcopy_mpi_ready(bool* ready, ndcopy_mpi_exchange* exchange);
/// Waits for the messages of a run that was not finished. May come after `MPI_Finalize`.
NDCOPY_API void ndcopy_mpi_destroy(ndcopy_mpi_exchange* exchange);

/// What one run moves on this rank.
typedef struct ndcopy_mpi_traffic {
  size_t struct_size;
  int64_t ranks_sent_to;
  int64_t ranks_received_from;
  int64_t bytes_sent;
  int64_t bytes_received;
  int64_t bytes_copied;  ///< Written straight from the rank's own part.
  ndcopy_memory send_memory;
  ndcopy_memory receive_memory;
  int64_t bytes_shared;  ///< Of those sent, what peers read from shared memory.
} ndcopy_mpi_traffic;

NDCOPY_API ndcopy_status ndcopy_mpi_traffic_of_sized(ndcopy_mpi_traffic* traffic,
                                                     size_t struct_size,
                                                     const ndcopy_mpi_exchange* exchange);

static inline ndcopy_status ndcopy_mpi_traffic_of(ndcopy_mpi_traffic* traffic,
                                                  const ndcopy_mpi_exchange* exchange) {
  return ndcopy_mpi_traffic_of_sized(traffic, sizeof *traffic, exchange);
}

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*,readability-identifier-naming)

#endif
