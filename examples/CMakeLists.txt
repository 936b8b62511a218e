cmake_minimum_required(VERSION 3.22)
project(ndcopy_examples LANGUAGES C CXX)

if(NOT TARGET ndcopy::ndcopy)
  find_package(ndcopy 0.2 REQUIRED)
endif()

foreach(example batches buffers field_levels paged_cache streams_and_plans)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ndcopy::ndcopy)
endforeach()

add_executable(field_levels_c field_levels.c)
target_link_libraries(field_levels_c PRIVATE ndcopy::ndcopy)

add_executable(ghost_cells ghost_cells.c)
target_link_libraries(ghost_cells PRIVATE ndcopy::ndcopy)

if(TARGET ndcopy::fortran)
  enable_language(Fortran)
  add_executable(field_levels_fortran field_levels.f90)
  target_link_libraries(field_levels_fortran PRIVATE ndcopy::fortran)
endif()
