cmake_minimum_required(VERSION 3.22)
project(ndcopy_mpi_examples LANGUAGES C CXX)

if(NOT TARGET ndcopy::mpi)
  find_package(ndcopy 0.2 REQUIRED COMPONENTS mpi)
endif()
if(TARGET ndcopy::mpi_fortran)
  enable_language(Fortran)
endif()
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED)

add_executable(heat heat.cpp)
target_link_libraries(heat PRIVATE ndcopy::mpi MPI::MPI_CXX)

add_executable(transpose transpose.c)
target_link_libraries(transpose PRIVATE ndcopy::mpi MPI::MPI_C)

if(TARGET ndcopy::mpi_fortran)
  add_executable(ring ring.f90)
  target_link_libraries(ring PRIVATE ndcopy::mpi_fortran MPI::MPI_Fortran)
endif()
