add_executable(fields_example fields.cpp)
target_link_libraries(fields_example PRIVATE ndcopy::ndcopy)

if(TARGET ndcopy::fortran)
  add_executable(cloud_step_fortran cloud_step.f90)
  target_link_libraries(cloud_step_fortran PRIVATE ndcopy::fortran)
endif()

if(NDCOPY_HAS_CUDA AND NOT NDCOPY_SANITIZE)
  add_executable(cloud_step cloud_step.cu)
  target_link_libraries(cloud_step PRIVATE ndcopy::ndcopy)
  # One architecture, with PTX from which the driver makes code for any later one.
  set_target_properties(cloud_step PROPERTIES CUDA_ARCHITECTURES 80)
endif()
