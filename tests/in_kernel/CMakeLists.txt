option(NDCOPY_IN_KERNEL_MATRIX
       "Build the in-kernel copies' slow tests: those on a GPU, or under sanitisers" OFF)
if(NDCOPY_SANITIZE AND NOT NDCOPY_IN_KERNEL_MATRIX)
  return()
endif()

set(headers "${PROJECT_SOURCE_DIR}/include")
set(here "${CMAKE_CURRENT_SOURCE_DIR}")

# The index code on the CPU. Optimising its many instantiations would take longer than the run.
foreach(name cpu dace stencil)
  add_executable(in_kernel_${name}_test ${name}_test.cpp)
  target_include_directories(in_kernel_${name}_test PRIVATE "${headers}")
  target_compile_options(in_kernel_${name}_test PRIVATE -O0)
endforeach()
target_link_libraries(in_kernel_stencil_test PRIVATE Threads::Threads)
target_link_libraries(in_kernel_dace_test PRIVATE Threads::Threads ndcopy::ndcopy)
add_dependencies(in_kernel_dace_test ndcopy_emulator)
add_command_test(InKernel.DaceRecipes/host in_kernel in_kernel_dace_test)
add_command_test(InKernel.Copies/host in_kernel in_kernel_cpu_test)
add_command_test(InKernel.StencilRuns/host in_kernel in_kernel_stencil_test)

add_command_test(InKernel.HeaderIncludesNothing in_kernel "${here}/light_header_test.sh"
                 "${CMAKE_CXX_COMPILER}" "${headers}")
set(misuse "${here}/misuse_test.sh" "${here}/misuse.cu")
add_command_test(InKernel.ExplainsMisuse/host in_kernel ${misuse}
                 "${CMAKE_CXX_COMPILER}" -std=c++17 -fsyntax-only "-I${headers}" -x c++)

if(NOT NDCOPY_HAS_CUDA OR NDCOPY_SANITIZE)
  return()
endif()

list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE toolkit_headers)
list(APPEND toolkit_headers ${CUDAToolkit_INCLUDE_DIRS})
target_include_directories(in_kernel_cpu_test SYSTEM PRIVATE ${toolkit_headers})
target_compile_definitions(in_kernel_cpu_test PRIVATE NDCOPY_TEST_MDSPAN)

list(TRANSFORM CMAKE_CUDA_HOST_COMPILER PREPEND -ccbin= OUTPUT_VARIABLE host_compiler)
add_command_test(InKernel.ExplainsMisuse/nvcc in_kernel ${misuse}
                 "${CMAKE_CUDA_COMPILER}" ${host_compiler} -std=c++17 -ptx -o misuse.ptx "-I${headers}")

if(TARGET CUDA::nvrtc)
  add_executable(in_kernel_nvrtc_test nvrtc_test.cpp)
  target_link_libraries(in_kernel_nvrtc_test PRIVATE CUDA::nvrtc)
  add_command_test(InKernel.NvrtcMakesStraightLineCode in_kernel in_kernel_nvrtc_test "${headers}"
                   "${PROJECT_SOURCE_DIR}/examples/in_kernel" ${toolkit_headers})
endif()

function(add_in_kernel_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
endfunction()

add_in_kernel_program(in_kernel_examples ../../examples/in_kernel/main.cu)
# One architecture, with PTX from which the driver makes code for any later one.
set_target_properties(in_kernel_examples PROPERTIES CUDA_ARCHITECTURES 80)
# Nothing of the examples may leave the registers.
target_compile_options(in_kernel_examples PRIVATE -Xptxas=--warn-on-local-memory-usage)
add_gpu_test(InKernel.ExamplesRun/cuda in_kernel in_kernel_examples)

add_in_kernel_program(in_kernel_bench EXCLUDE_FROM_ALL ../../bench/in_kernel.cu)

if(NDCOPY_IN_KERNEL_MATRIX)
  add_in_kernel_program(in_kernel_gpu_test gpu_test.cu)
  target_compile_options(in_kernel_gpu_test PRIVATE --extended-lambda)
  add_gpu_test(InKernel.Copies/cuda in_kernel in_kernel_gpu_test)
endif()
