add_test_program(batch_tests LABEL batch batch_test.cpp combine_test.cpp fill_test.cpp gather_test.cpp
                 indexed_plan_test.cpp model.cpp scaled_test.cpp sums_test.cpp)
# The reference visits millions of elements.
set_source_files_properties(model.cpp PROPERTIES COMPILE_OPTIONS -O1)
if(NDCOPY_HAS_CUDA)
  target_sources(batch_tests PRIVATE graph_test.cpp)
  target_link_libraries(batch_tests PRIVATE CUDA::cudart_static)
endif()
foreach(backend ${other_backends})
  add_backend_test(Lists ${backend} batch_tests --gtest_filter=*/${backend})
  set_property(TEST Lists/${backend} APPEND PROPERTY LABELS batch)
endforeach()
if(NDCOPY_HAS_SYCL)
  set_tests_properties(Lists/sycl PROPERTIES RESOURCE_LOCK sycl_cache)
endif()
if(NDCOPY_HAS_OPENCL)
  add_backend_test(Lists.Oclgrind opencl "${CMAKE_COMMAND}" -E env NDCOPY_TEST_ROUNDS=4
                   "${CMAKE_CURRENT_SOURCE_DIR}/../../backends/oclgrind_test.sh" $<TARGET_FILE:batch_tests>
                   --gtest_filter=*WithinTheDevice*/opencl)
endif()

add_command_test(Batches.ExampleRuns batch batches emulator)
add_dependencies(batches ndcopy_emulator)
add_command_test(IndexedPlans.ExampleRuns batch paged_cache emulator)
add_dependencies(paged_cache ndcopy_emulator)
