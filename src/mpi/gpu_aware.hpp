// Whether MPI can be given a device's memory.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "mpi/fail.hpp"
#include "ndcopy/mpi/exchange.hpp"

namespace ndcopy::mpi::detail {

inline GpuAware gpu_aware_by_environment() {
  const char* const set = std::getenv("NDCOPY_MPI_GPU_AWARE");  // NOLINT(concurrency-mt-unsafe)
  const std::string value = set != nullptr ? set : "";
  if (value.empty()) return GpuAware::automatic;
  if (value != "0" && value != "1") {
    fail(ErrorCode::invalid_argument, "NDCOPY_MPI_GPU_AWARE is '", value,
         "'; set it to 0 or 1, or unset it");
  }
  return value == "1" ? GpuAware::yes : GpuAware::no;
}

/// The query is an extension, and the MPI that runs may not be the one that we were built with.
inline bool mpi_supports_cuda() {
  void* const query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  return query != nullptr && reinterpret_cast<int (*)()>(query)() == 1;
}

inline bool mpi_takes_memory_of(Device gpu, GpuAware choice) {
  if (choice == GpuAware::automatic) choice = gpu_aware_by_environment();
  const std::string name = gpu.name();
  if (choice == GpuAware::automatic) return name.starts_with("cuda:") && mpi_supports_cuda();
  return choice == GpuAware::yes && !name.starts_with("opencl:");
}

}  // namespace ndcopy::mpi::detail
