add_executable(conversion_bench conversions.cpp ../cli/timing.cpp)
target_link_libraries(conversion_bench PRIVATE ndcopy_workload)

find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_executable(block_view_bench block_views.cpp)
  target_link_libraries(block_view_bench PRIVATE ndcopy::ndcopy fmt::fmt OpenMP::OpenMP_CXX)
endif()

if(NDCOPY_HAS_CUDA)
  add_executable(clear_bench clears.cpp)
  add_executable(pool_bench pool.cpp)
  add_executable(size_bench sizes.cpp)
  foreach(target clear_bench pool_bench size_bench)
    target_link_libraries(${target} PRIVATE ndcopy::ndcopy fmt::fmt CUDA::cudart_static)
  endforeach()
endif()

# The driver's batch call has this form from CUDA 13 on.
if(NDCOPY_HAS_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
  add_executable(list_bench EXCLUDE_FROM_ALL lists.cpp cub_batch.cu)
  target_link_libraries(list_bench PRIVATE ndcopy::ndcopy fmt::fmt CUDA::cudart_static)
endif()
add_subdirectory(mpi)

# This target builds all that measure.py runs, as far as the build has their parts.
add_custom_target(benchmarks)
foreach(target ndcopy_cli ndcopy_cuda ndcopy_opencl block_view_bench clear_bench cloud_step
        conversion_bench in_kernel_bench list_bench mpi_gpu_bench mpi_host_bench mpi_planner_bench
        pool_bench size_bench)
  if(TARGET ${target})
    add_dependencies(benchmarks ${target})
  endif()
endforeach()
