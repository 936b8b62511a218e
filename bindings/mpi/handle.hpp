// What the opaque handle of an exchange points to, and how both bindings make one.
#pragma once

#include <memory>

#include "../c/boundary.hpp"
#include "mpi/bindings.hpp"
#include "ndcopy/mpi/exchange.h"
#include "ndcopy/mpi/exchange.hpp"

struct ndcopy_mpi_exchange {
  ndcopy::mpi::Exchange exchange;
};

namespace ndcopy::c {

/// `read` converts the caller's arguments, and `plan` returns the exchange for them. All that can
/// fail on one rank alone comes first, and fails on all.
template <class Read, class Plan>
ndcopy_status make_exchange(ndcopy_mpi_exchange** exchange, MPI_Comm comm, const Read& read,
                            const Plan& plan) noexcept {
  return guarded([&] {
    std::unique_ptr<ndcopy_mpi_exchange> made;
    try {
      required(exchange, "exchange");
      read();
      made = std::make_unique<ndcopy_mpi_exchange>();
    } catch (...) {
      mpi::detail::refuse_together(comm, std::current_exception());
    }
    made->exchange = plan();
    *exchange = made.release();
  });
}

inline mpi::GpuAware gpu_aware_from(std::int32_t value) {
  return enumerator(value, mpi::GpuAware::yes, "gpu_aware",
                    "use one like NDCOPY_MPI_GPU_AWARE_AUTOMATIC");
}

}  // namespace ndcopy::c
