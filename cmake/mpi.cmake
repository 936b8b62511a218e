# Sets NDCOPY_HAS_MPI where an MPI is present.
set(NDCOPY_HAS_MPI OFF)
if(NOT NDCOPY_MPI)
  return()
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3.0 QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  set(NDCOPY_HAS_MPI ON)
elseif(NDCOPY_MPI STREQUAL "AUTO")
  message(STATUS "ndcopy: no MPI, so no MPI library")
else()
  message(FATAL_ERROR "NDCOPY_MPI is on, but no MPI of version 3 or later was found; install "
                      "libopenmpi-dev, set MPI_HOME, or set -DNDCOPY_MPI=OFF")
endif()
