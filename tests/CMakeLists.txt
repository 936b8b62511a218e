find_package(GTest REQUIRED)
include(GoogleTest)
set(workloads "${PROJECT_SOURCE_DIR}/workloads")

ndcopy_add_module(emulator backends/emulator/kernels.cpp backends/emulator/module.cpp
                  ../src/order/host_queue.cpp
                  ../src/support/fork.cpp ../src/support/loaded_libraries.cpp
                  ../src/support/threads.cpp)
target_include_directories(ndcopy_emulator PRIVATE backends)
# Kernel bodies read memory as whichever width suits them.
target_compile_options(ndcopy_emulator PRIVATE -fno-strict-aliasing)
# They take long to optimise, and with a sanitiser too long even at this level.
if(NOT NDCOPY_SANITIZE)
  target_compile_options(ndcopy_emulator PRIVATE -O1)
endif()

add_library(random_copies STATIC common/random_copies.cpp)
target_include_directories(random_copies PUBLIC . common)
target_link_libraries(random_copies PUBLIC ndcopy_workload PRIVATE ndcopy_internal)

# Takes sources, and LABEL for an area other than core.
function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 program "" LABEL "")
  if(NOT program_LABEL)
    set(program_LABEL core)
  endif()
  add_executable(${name} ${program_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE random_copies GTest::gmock GTest::gtest_main)
  # The work is in the libraries, and GoogleTest's templates take long to optimise.
  target_compile_options(${name} PRIVATE -O0)
  # Most of a test file's time goes to its headers, so a program's files are compiled as one.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  ndcopy_spare_from_sanitizers(${name})
  add_dependencies(${name} ndcopy_emulator)
  # Tests ask for impossible amounts of memory, and expect an error.
  set(common NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
             PROPERTIES TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
  if(NDCOPY_SANITIZE STREQUAL thread)
    return()  # Such a program may need a launcher even to list its tests.
  endif()
  gtest_discover_tests(${name} TEST_FILTER "-*/cuda:*/hip:*/opencl:*/sycl" ${common}
                       LABELS ${program_LABEL})
  gtest_discover_tests(${name} TEST_FILTER "*/cuda" TEST_LIST ${name}_on_gpu ${common})
  # A list of labels does not survive gtest_discover_tests.
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake")
  file(WRITE "${script}" "if(${name}_on_gpu)
    set_tests_properties(\${${name}_on_gpu} PROPERTIES LABELS \"${program_LABEL};gpu\")\nendif()\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
endfunction()

add_test_program(api_tests api/bad_input_test.cpp exec/between_test.cpp api/buffer_test.cpp api/conversion_test.cpp
                 api/copy_test.cpp exec/property_test.cpp memory/scratch_test.cpp order/stream_test.cpp api/view_test.cpp
                 api/for_bindings_test.cpp cli/workload_test.cpp)
add_test_program(pool_tests memory/pool_test.cpp)
add_test_program(process_tests support/process_test.cpp)
set(worker_sources cpu_quota fork loaded_libraries numa system_file thread_count threads waiting workers)
list(TRANSFORM worker_sources REPLACE ".+" "../src/support/\\0.cpp")
add_test_program(worker_tests order/slow_step_test.cpp support/contention_test.cpp
                 support/cpu_quota_test.cpp support/numa_test.cpp ${worker_sources})
target_link_libraries(worker_tests PRIVATE ndcopy_internal ${CMAKE_DL_LIBS})
add_dependencies(worker_tests ndcopy_faultyemulator)
add_test_program(load_tests order/exit_test.cpp exec/load_test.cpp exec/scale_test.cpp)
# A sanitiser enlarges stack frames, and its own locks may be held in the child of a fork.
if(NOT NDCOPY_SANITIZE)
  add_test_program(fork_tests support/fork_test.cpp)
  target_sources(load_tests PRIVATE exec/stack_test.cpp)
endif()
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  add_test_program(affinity_tests support/affinity_test.cpp)
  target_link_libraries(affinity_tests PRIVATE OpenMP::OpenMP_CXX)
endif()

add_test_program(planner_tests layout/layout_test.cpp plan/host_plan_test.cpp plan/planner_test.cpp)
target_link_libraries(planner_tests PRIVATE ndcopy_planner)
target_compile_definitions(planner_tests PRIVATE NDCOPY_WORKLOADS="${workloads}")

if(NDCOPY_HAS_CUDA)
  add_test_program(cuda_tests backends/cuda_test.cpp api/mdspan_test.cpp)
  target_link_libraries(cuda_tests PRIVATE CUDA::cudart_static)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
  target_include_directories(cuda_tests SYSTEM PRIVATE ${cccl})
  add_subdirectory(backends/cuda_driver)
endif()

function(add_command_test name labels)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 900)
endfunction()

# The command exits with 77 where there is no GPU.
function(add_gpu_test name label)
  add_command_test(${name} "${label};gpu" ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# The program takes a device's name.
function(add_device_tests name label program)
  add_dependencies(${program} ndcopy_emulator)
  add_command_test(${name}/host ${label} ${program} host)
  add_command_test(${name}/emulator ${label} ${program} emulator)
  add_gpu_test(${name}/cuda ${label} ${program} cuda)
  foreach(backend ${other_backends})
    add_backend_test(${name} ${backend} ${program} ${backend})
    set_property(TEST ${name}/${backend} APPEND PROPERTY LABELS ${label})
  endforeach()
endfunction()

set(verify ndcopy_cli verify "${workloads}/applications.tsv" "${workloads}/edges.tsv" --device)
add_command_test(Tables.Verify/host core ${verify} host)
add_command_test(Tables.Verify/emulator core ${verify} emulator)
add_command_test(Tables.Verify/cuda "core;gpu" ${verify} cuda)
set_tests_properties(Tables.Verify/cuda PROPERTIES SKIP_REGULAR_EXPRESSION "^ndcopy: cuda: ")
add_command_test(Command.AnswersAsDocumented core
                 "${CMAKE_CURRENT_SOURCE_DIR}/cli/command_test.sh" $<TARGET_FILE:ndcopy_cli> "${workloads}")

# The tests can reach the library's Highway only if that is a shared library.
get_target_property(highway_type hwy::hwy TYPE)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND highway_type STREQUAL SHARED_LIBRARY)
  target_sources(api_tests PRIVATE host/instruction_set_test.cpp)
  target_link_libraries(api_tests PRIVATE hwy::hwy)
  foreach(set AVX3 AVX2 SSE4)
    add_command_test(InstructionSets.${set} core api_tests
                     --gtest_filter=InstructionSets.*:Conversions.*/host:ThroughTheCache.*:PastTheCache.Banded*)
    set_tests_properties(InstructionSets.${set} PROPERTIES
                         ENVIRONMENT "NDCOPY_TEST_INSTRUCTION_SET=${set};NDCOPY_TEST_ROUNDS=20"
                         SKIP_REGULAR_EXPRESSION "no instruction set of this processor")
  endforeach()
endif()

# These back ends compile kernels in each process, so each runs the suite in one. PoCL gets two devices.
function(add_backend_test name backend)
  add_command_test(${name}/${backend} ${backend} ${ARGN})
  set_tests_properties(${name}/${backend} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "POCL_DEVICES=pthread pthread")
  set_property(TEST ${name}/${backend} APPEND PROPERTY ENVIRONMENT ${${backend}_environment})
  if(NOT "$ENV{NDCOPY_TEST_NEEDS}" MATCHES ${backend})
    set_tests_properties(${name}/${backend} PROPERTIES
                         SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests;^ndcopy: ${backend}: ;${backend}: no (platform|device has);hip: HIP.s runtime reports no")
  endif()
endfunction()

function(add_conformance_tests backend)
  add_backend_test(Conformance ${backend} api_tests --gtest_filter=*/${backend})
  add_backend_test(Exits ${backend} load_tests --gtest_filter=*Exits.*/${backend})
  add_backend_test(Tables.Verify ${backend} ${verify} ${backend})
  set(other_backends ${other_backends} ${backend} PARENT_SCOPE)
endfunction()

if(NDCOPY_HAS_HIP)
  add_conformance_tests(hip)
endif()

if(NDCOPY_HAS_OPENCL)
  target_sources(api_tests PRIVATE backends/opencl_test.cpp)
  target_link_libraries(api_tests PRIVATE OpenCL::OpenCL)
  add_conformance_tests(opencl)
  if(TARGET fork_tests)
    add_backend_test(Fork opencl fork_tests --gtest_filter=*.ChildDrops*/opencl)
  endif()
  add_backend_test(Tables.SkipsRowsPastTheLargestBuffer opencl "${CMAKE_COMMAND}" -E env
                   POCL_MEMORY_LIMIT=1 $<TARGET_FILE:ndcopy_cli> verify "${workloads}/edges.tsv"
                   --device opencl --row few_elements_beyond_4gib)
  set_tests_properties(Tables.SkipsRowsPastTheLargestBuffer/opencl PROPERTIES
                       PASS_REGULAR_EXPRESSION "0 failed, [1-9][0-9]* skipped")
  set_property(TEST Tables.SkipsRowsPastTheLargestBuffer/opencl APPEND PROPERTY
               ENVIRONMENT OCL_ICD_VENDORS=pocl.icd)
  add_backend_test(Oclgrind opencl "${CMAKE_COMMAND}" -E env NDCOPY_TEST_ROUNDS=2
                   "${CMAKE_CURRENT_SOURCE_DIR}/backends/oclgrind_test.sh" $<TARGET_FILE:api_tests>
                   --gtest_filter=WithinOneMemory.*/opencl:Buffers.Clear*/opencl:-*Large*:*Overlapping*)
endif()

if(NDCOPY_HAS_SYCL)
  include(backends/sycl.cmake)
endif()

add_subdirectory(../examples examples)
add_command_test(Buffers.ExampleRuns core buffers emulator)
add_dependencies(buffers ndcopy_emulator)
add_subdirectory(exec/jobs)
add_subdirectory(backends/hip)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(backends/recorder)

if(NDCOPY_HAS_CUDA)
  add_library(profiler MODULE exec/profiler.cpp)
  target_include_directories(profiler SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set(profiler $<TARGET_FILE:profiler>)
endif()
add_command_test(Trace.ShowsEachCallWhenAsked core "${CMAKE_CURRENT_SOURCE_DIR}/exec/trace_test.sh"
                 $<TARGET_FILE:batches> ${profiler})

add_subdirectory(in_kernel)

add_subdirectory(c)
add_command_test(C.ExampleRuns c field_levels_c)
set(compilers "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}")
if(NDCOPY_HAS_FORTRAN)
  add_subdirectory(fortran)
  add_command_test(Fortran.ExampleRuns fortran field_levels_fortran)
  list(APPEND compilers "FC=${CMAKE_Fortran_COMPILER}")
else()
  list(APPEND compilers "FC=")
endif()

add_subdirectory(field)
add_subdirectory(adapters)

function(add_package_test name labels)
  add_command_test(Package.${name} "${labels}" "${PROJECT_SOURCE_DIR}/tests/package/package_test.sh"
                   "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}" ${ARGN})
  set_tests_properties(Package.${name} PROPERTIES
                       ENVIRONMENT "${compilers};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endfunction()

add_subdirectory(mpi)
add_subdirectory(interface)

if(NOT NDCOPY_SANITIZE)
  add_package_test(InstallsAndRunsTheExamples core installed_cxx)
  add_package_test(ServesC c installed_c)
  if(NDCOPY_HAS_FORTRAN)
    add_package_test(ServesFortran fortran installed_fortran)
  endif()
  # With this build's options, ccache has every object already; without it, compile unoptimised.
  set(options -DNDCOPY_FORTRAN=${NDCOPY_HAS_FORTRAN})
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache$")
    foreach(variable CMAKE_CXX_COMPILER_LAUNCHER CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS NDCOPY_WERROR)
      list(APPEND options "-D${variable}=${${variable}}")
    endforeach()
  endif()
  add_package_test(BuildsAsAFetchedProject core fetched ${options})
  add_package_test(InstallsAsTheManualSays core from_source ${options})
endif()
