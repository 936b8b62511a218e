// What the library exports for its bindings, whose arguments can be wrong on one rank before
// planning has begun.
#pragma once

#include <mpi.h>

#include <exception>

#include "ndcopy/export.hpp"

namespace ndcopy::mpi::detail {

/// Between `MPI_Init` and `MPI_Finalize`.
NDCOPY_API bool mpi_is_running() noexcept;

/// Takes this rank's place in the planning of the others, and makes them all throw.
[[noreturn]] NDCOPY_API void refuse_together(MPI_Comm comm, const std::exception_ptr& failure);

}  // namespace ndcopy::mpi::detail
