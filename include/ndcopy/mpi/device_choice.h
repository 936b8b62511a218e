// Chooses a GPU for each MPI rank by its number within its node. The conventions of ndcopy.h hold
// here.
#ifndef NDCOPY_MPI_DEVICE_CHOICE_H
#define NDCOPY_MPI_DEVICE_CHOICE_H

#include <mpi.h>

#include "ndcopy/device_choice.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Calls `ndcopy_device_for_rank` with this rank's number among the ranks of `comm` on its node.
/// The call is collective over `comm`, but if a rank cannot open its device, only that rank fails.
NDCOPY_API ndcopy_status ndcopy_mpi_device_for_rank(const ndcopy_device** device, MPI_Comm comm,
                                                    const char* backend);

#ifdef __cplusplus
}
#endif

#endif
