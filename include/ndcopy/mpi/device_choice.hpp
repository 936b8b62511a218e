// Chooses a GPU for each MPI rank by its number within its node.
#pragma once

#include <mpi.h>

#include <string_view>

#include "ndcopy/device_choice.hpp"

namespace ndcopy::mpi {

/// Returns this rank's number, from 0, among the ranks of `comm` that share its node. The call is
/// collective over `comm`.
[[nodiscard]] NDCOPY_API int rank_in_node(MPI_Comm comm);

/// Calls `ndcopy::device_for_rank` with `rank_in_node(comm)`. The call is collective over `comm`,
/// but if a rank cannot open its device, only that rank throws.
[[nodiscard]] inline Device device_for_rank(MPI_Comm comm, std::string_view backend = {}) {
  return ndcopy::device_for_rank(rank_in_node(comm), backend);
}

}  // namespace ndcopy::mpi
