# All that these time is in libraries.
add_compile_options(-O1)

add_executable(mpi_planner_bench EXCLUDE_FROM_ALL planner.cpp)
target_link_libraries(mpi_planner_bench PRIVATE ndcopy_mpi_planner)

if(NOT NDCOPY_HAS_MPI)
  return()
endif()

add_executable(mpi_host_bench EXCLUDE_FROM_ALL host.cpp)
target_link_libraries(mpi_host_bench PRIVATE ndcopy::mpi MPI::MPI_CXX)

if(NDCOPY_HAS_CUDA)
  add_executable(mpi_gpu_bench EXCLUDE_FROM_ALL gpu.cpp)
  target_link_libraries(mpi_gpu_bench PRIVATE ndcopy::mpi MPI::MPI_CXX CUDA::cudart_static)
endif()
