set(targets views c_api c_fields tables)

function(add_fuzz_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ndcopy_workload ndcopy_planner)
  add_dependencies(${name} ndcopy_emulator)
endfunction()

if(NDCOPY_SANITIZE MATCHES fuzzer)
  foreach(target ${targets})
    add_fuzz_program(fuzz_${target} entry.cpp ${target}.cpp)
    target_compile_definitions(fuzz_${target} PRIVATE NDCOPY_FUZZ_TARGET=${target})
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  endforeach()
  return()
endif()

# Never built: it gives the linter a command for the file.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_compile_definitions(fuzz_entry PRIVATE NDCOPY_FUZZ_TARGET=views)
target_link_libraries(fuzz_entry PRIVATE ndcopy_workload ndcopy_planner)

list(TRANSFORM targets APPEND .cpp OUTPUT_VARIABLE sources)
add_fuzz_program(replay_seeds replay.cpp ${sources})
target_compile_options(replay_seeds PRIVATE -O0)
set_target_properties(replay_seeds PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
ndcopy_spare_from_sanitizers(replay_seeds)
foreach(target ${targets})
  add_command_test(Seeds.Replay/${target} core replay_seeds ${target}
                   "${CMAKE_CURRENT_SOURCE_DIR}/seeds/${target}.hex")
  set_tests_properties(Seeds.Replay/${target} PROPERTIES
                       ENVIRONMENT ASAN_OPTIONS=allocator_may_return_null=1)
endforeach()
