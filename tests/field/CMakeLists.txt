# One translation unit, as each costs seconds of GoogleTest's headers.
add_test_program(field_tests LABEL field field_tests.cpp)
if(NDCOPY_HAS_CUDA)
  target_compile_definitions(field_tests PRIVATE NDCOPY_TEST_CUDA)
  target_link_libraries(field_tests PRIVATE CUDA::cudart_static)
endif()
foreach(backend ${other_backends})
  add_backend_test(Fields ${backend} field_tests --gtest_filter=*/${backend})
  set_property(TEST Fields/${backend} APPEND PROPERTY LABELS field)
endforeach()
if(NDCOPY_HAS_SYCL)
  set_tests_properties(Fields/sycl PROPERTIES RESOURCE_LOCK sycl_cache)
endif()

add_executable(field_c_test field_test.c)
target_link_libraries(field_c_test PRIVATE ndcopy::ndcopy)
add_device_tests(Fields.FromC field field_c_test)

add_subdirectory(../../examples/fields examples)
add_command_test(Fields.ExampleRuns field fields_example)

if(NDCOPY_HAS_FORTRAN)
  add_executable(field_fortran_test field_test.f90)
  target_link_libraries(field_fortran_test PRIVATE fortran_checks)
  target_include_directories(field_fortran_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/../fortran")
  # Copies are exact. And gfortran 12 reads the bounds of a null pointer to pass it to C.
  target_compile_options(field_fortran_test PRIVATE -O0
    "$<$<Fortran_COMPILER_ID:GNU>:-Wno-compare-reals;-Wno-maybe-uninitialized>")
  add_device_tests(Fields.FromFortran field field_fortran_test)
  add_device_tests(Fields.CloudStepInFortran field cloud_step_fortran)
endif()

if(TARGET cloud_step)
  add_gpu_test(Fields.CloudStep/cuda field cloud_step 40)
endif()
