# The planner cuts tiles by the size of a wave, so the kernel bodies also run with AMD's.
add_command_test(WideWaves.Conformance/emulator core api_tests --gtest_filter=WithinOneMemory.*/emulator)
add_command_test(WideWaves.Tables/emulator core ndcopy_cli verify "${workloads}/edges.tsv" --device emulator)
set_tests_properties(WideWaves.Conformance/emulator WideWaves.Tables/emulator PROPERTIES
                     ENVIRONMENT NDCOPY_TEST_WIDE_WAVES=1)
add_command_test(WideWaves.ChangeThePlans core "${CMAKE_CURRENT_SOURCE_DIR}/wave_plans_test.sh"
                 $<TARGET_FILE:record_calls> "${workloads}/applications.tsv")

if(NDCOPY_HAS_HIP)
  add_test_program(hip_tests native_test.cpp)
  target_link_libraries(hip_tests PRIVATE ndcopy_hip_runtime)
  add_backend_test(Native hip hip_tests --gtest_filter=*/hip)

  ndcopy_compile_for_hip(objects SOURCES "${PROJECT_SOURCE_DIR}/tests/in_kernel/hip_test.hip"
                         OPTIONS -std=c++17)
  add_executable(in_kernel_hip_test ${objects})
  set_target_properties(in_kernel_hip_test PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(in_kernel_hip_test PRIVATE ndcopy_hip_runtime)
  add_backend_test(InKernel.Copies hip in_kernel_hip_test)

  foreach(target ndcopy_hip in_kernel_hip_test)
    add_command_test(Hip.UsesNoScratchMemory/${target} hip python3
                     "${CMAKE_CURRENT_SOURCE_DIR}/scratch_test.py" $<TARGET_FILE:${target}>
                     ${NDCOPY_HIP_ARCHITECTURES})
  endforeach()
  # Either answer needs the module to load against AMD's runtime.
  add_command_test(Hip.ListsItsGpusOrSaysThatThereIsNone hip ndcopy_cli devices)
  set_tests_properties(Hip.ListsItsGpusOrSaysThatThereIsNone PROPERTIES PASS_REGULAR_EXPRESSION
    "\nhip(:0 | +unavailable: HIP's runtime reports no GPU)[^\n]*never run on AMD's hardware")
endif()

# The mapping needs cudaStreamGetDevice.
if(NOT NDCOPY_HAS_CUDA OR CUDAToolkit_VERSION VERSION_LESS 12.8)
  return()
endif()

set(folder "${CMAKE_CURRENT_BINARY_DIR}/on_cuda")
set(backends "${PROJECT_SOURCE_DIR}/src/backends")
ndcopy_add_module(hip_on_cuda "${backends}/cuda/module.cpp" "${backends}/hip/devices.cpp"
                  "${backends}/hip/runtime.cpp" "${backends}/hip/vendor.cpp")
target_compile_definitions(ndcopy_hip_on_cuda PRIVATE NDCOPY_HIP NDCOPY_HIP_ARCHITECTURES="gfx942")
target_include_directories(ndcopy_hip_on_cuda PRIVATE on_cuda)
target_link_libraries(ndcopy_hip_on_cuda PRIVATE ndcopy_cuda_kernels CUDA::cudart_static)
set_target_properties(ndcopy_hip_on_cuda PROPERTIES OUTPUT_NAME ndcopy_hip
                      LIBRARY_OUTPUT_DIRECTORY "${folder}")
# The library looks for modules beside the name under which it was loaded.
add_custom_command(TARGET ndcopy_hip_on_cuda POST_BUILD VERBATIM
  COMMAND ln -sf $<TARGET_SONAME_FILE:ndcopy> $<TARGET_FILE:ndcopy_emulator> "${folder}")

add_executable(hip_on_cuda_tests native_test.cpp)
target_compile_options(hip_on_cuda_tests PRIVATE -O0)
target_include_directories(hip_on_cuda_tests PRIVATE on_cuda)
target_link_libraries(hip_on_cuda_tests PRIVATE random_copies GTest::gmock GTest::gtest_main
                      CUDA::cudart_static)

set(run "${CMAKE_CURRENT_SOURCE_DIR}/on_cuda_test.sh" "${folder}")
foreach(program api_tests batch_tests pool_tests load_tests hip_on_cuda_tests)
  add_gpu_test(HipOnCuda.${program} hip ${run} $<TARGET_FILE:${program}> --gtest_filter=*/hip)
endforeach()
add_gpu_test(HipOnCuda.Tables hip ${run} $<TARGET_FILE:ndcopy_cli> verify
             "${workloads}/applications.tsv" "${workloads}/edges.tsv" --device hip)
