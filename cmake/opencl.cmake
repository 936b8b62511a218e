# Sets NDCOPY_HAS_OPENCL where OpenCL's headers and loader are present.
set(NDCOPY_HAS_OPENCL OFF)
if(NOT NDCOPY_OPENCL)
  return()
endif()

find_package(OpenCL 1.2 QUIET)
if(OpenCL_FOUND)
  set(NDCOPY_HAS_OPENCL ON)
elseif(NDCOPY_OPENCL STREQUAL "AUTO")
  message(STATUS "ndcopy: no OpenCL headers and loader, so no OpenCL module")
else()
  message(FATAL_ERROR "NDCOPY_OPENCL is on, but OpenCL was not found; install ocl-icd-opencl-dev, "
                      "or set -DNDCOPY_OPENCL=OFF")
endif()
