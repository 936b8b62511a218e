find_package(GTest REQUIRED)
include(GoogleTest)
set(workloads "${PROJECT_SOURCE_DIR}/workloads")

ndcopy_add_module(emulator emulator/kernels.cpp emulator/module.cpp ../src/run/host_queue.cpp)
target_include_directories(ndcopy_emulator PRIVATE .)
# Kernel bodies read memory as whichever width suits them.
target_compile_options(ndcopy_emulator PRIVATE -fno-strict-aliasing)

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ndcopy_workload GTest::gmock GTest::gtest_main)
  add_dependencies(${name} ndcopy_emulator)
  # Tests ask for impossible amounts of memory, and expect an error.
  set(common NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60
             PROPERTIES TIMEOUT 600 ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
  gtest_discover_tests(${name} TEST_FILTER "-*/cuda" ${common} LABELS core)
  gtest_discover_tests(${name} TEST_FILTER "*/cuda" TEST_LIST ${name}_on_gpu ${common})
  # A list of labels does not survive gtest_discover_tests.
  set(script "${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake")
  file(WRITE "${script}" "if(${name}_on_gpu)
    set_tests_properties(\${${name}_on_gpu} PROPERTIES LABELS \"core;gpu\")\nendif()\n")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${script}")
endfunction()

add_test_program(api_tests conversion_test.cpp copy_test.cpp property_test.cpp scratch_test.cpp
                 stream_test.cpp view_test.cpp workload_test.cpp)
add_test_program(process_tests process_test.cpp)

add_test_program(planner_tests layout_test.cpp planner_test.cpp)
target_link_libraries(planner_tests PRIVATE ndcopy_planner)
target_compile_definitions(planner_tests PRIVATE NDCOPY_WORKLOADS="${workloads}")

if(NDCOPY_HAS_CUDA)
  add_test_program(cuda_tests cuda_test.cpp mdspan_test.cpp)
  target_link_libraries(cuda_tests PRIVATE CUDA::cudart_static)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
  target_include_directories(cuda_tests SYSTEM PRIVATE ${cccl})
endif()

function(add_command_test name labels)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" TIMEOUT 900)
endfunction()

set(verify ndcopy_cli verify "${workloads}/applications.tsv" "${workloads}/edges.tsv" --device)
add_command_test(Tables.Verify/host core ${verify} host)
add_command_test(Tables.Verify/emulator core ${verify} emulator)
add_command_test(Tables.Verify/cuda "core;gpu" ${verify} cuda)
set_tests_properties(Tables.Verify/cuda PROPERTIES SKIP_REGULAR_EXPRESSION "^ndcopy: cuda: ")
add_command_test(Command.AnswersAsDocumented core
                 "${CMAKE_CURRENT_SOURCE_DIR}/command_test.sh" $<TARGET_FILE:ndcopy_cli> "${workloads}")

add_subdirectory(../examples examples)
if(NOT NDCOPY_SANITIZE)
  add_command_test(Package.InstallsAndRunsTheExamples core "${CMAKE_CURRENT_SOURCE_DIR}/package_test.sh"
                   "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}" "${PROJECT_SOURCE_DIR}")
endif()
