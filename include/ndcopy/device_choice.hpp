// Chooses a device for one rank of a parallel job, or finds the one that a thread already uses.
#pragma once

#include <string_view>

#include "ndcopy/device.hpp"

namespace ndcopy {

/// Assigns a node's GPUs to its ranks in turn: of the n GPUs of `backend`, it opens number
/// `rank_in_node % n`, and creates no context on any other. If `backend` is empty, the back end is
/// that of `best_device`, and a node without a GPU gives the host. A named back end that has no
/// GPU, such as "host", assigns its other devices in the same way.
///
/// Throws `invalid_argument` for a negative rank, and `no_device` if `backend` has no device.
NDCOPY_API Device device_for_rank(int rank_in_node, std::string_view backend = {});

/// Returns the device of the CUDA context that is current on the calling thread, such as the one
/// that `cudaSetDevice` or an OpenACC or OpenMP runtime has chosen. Returns the host if there is
/// none. The call initialises no driver.
NDCOPY_API Device current_device();

}  // namespace ndcopy
