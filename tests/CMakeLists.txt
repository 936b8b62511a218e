find_package(GTest REQUIRED)
include(GoogleTest)

ndcopy_add_module(emulator emulator/kernels.cpp emulator/module.cpp ../src/run/host_queue.cpp)
target_include_directories(ndcopy_emulator PRIVATE .)
# Kernel bodies read memory as whichever width suits them.
target_compile_options(ndcopy_emulator PRIVATE -fno-strict-aliasing)

add_executable(api_tests
  property_test.cpp)
target_link_libraries(api_tests PRIVATE ndcopy_workload GTest::gmock GTest::gtest_main)
add_dependencies(api_tests ndcopy_emulator)
