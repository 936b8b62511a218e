// Chooses a device for one rank of a parallel job, or finds the one that a thread already uses. The
// conventions of ndcopy.h hold here, and device_choice.hpp says more of each call.
#ifndef NDCOPY_DEVICE_CHOICE_H
#define NDCOPY_DEVICE_CHOICE_H

#include "ndcopy/ndcopy.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Opens GPU number `rank_in_node % n` of the n GPUs of `backend`. If `backend` is NULL or "", the
/// back end is that of `ndcopy_best_device`, and a node without a GPU gives the host.
NDCOPY_API ndcopy_status ndcopy_device_for_rank(const ndcopy_device** device, int rank_in_node,
                                                const char* backend);
/// Gives the device of the CUDA context that is current on the calling thread, or the host if there
/// is none.
NDCOPY_API ndcopy_status ndcopy_current_device(const ndcopy_device** device);

#ifdef __cplusplus
}
#endif

#endif
