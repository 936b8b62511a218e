# The lists have the Fortran symbols as gfortran spells them.
set(libraries ndcopy ndcopy_mpi)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  list(APPEND libraries ndcopy_fortran ndcopy_mpi_fortran)
endif()
set(symbols "${CMAKE_CURRENT_SOURCE_DIR}/symbols.py" "${PROJECT_SOURCE_DIR}/bindings/python/ndcopy")
foreach(library ${libraries})
  if(TARGET ${library})
    list(APPEND symbols $<TARGET_FILE:${library}>)
  endif()
endforeach()
add_command_test(Interface.KeepsEverySymbol core ${symbols})
add_custom_target(record_symbols COMMAND ${symbols} --record VERBATIM)

set(lists "${CMAKE_CURRENT_SOURCE_DIR}/lists.py")
add_command_test(Interface.ListsMatchTheirTables core "${lists}")
add_command_test(Interface.ListCheckFindsAMissingRow core "${lists}" --drop access_conflict)
set_tests_properties(Interface.ListCheckFindsAMissingRow PROPERTIES PASS_REGULAR_EXPRESSION
                     "ErrorCode.*C's statuses.*Fortran's statuses.*manual.*access_conflict")

set(whole_build "")
if(NDCOPY_HAS_FORTRAN AND NDCOPY_HAS_MPI AND NOT NDCOPY_SANITIZE)
  set(whole_build "${PROJECT_BINARY_DIR}")
endif()
add_command_test(Manual.ShowsOnlyWhatTestsRun core "${CMAKE_CURRENT_SOURCE_DIR}/manual.py"
                 ${whole_build})

add_command_test(Manual.PerformancePageMatchesTheResults core "${PROJECT_SOURCE_DIR}/bench/report.py"
                 --check)

add_subdirectory(../compatibility compatibility)

add_command_test(Source.IncludesPointOneWay core "${CMAKE_CURRENT_SOURCE_DIR}/layers.py")
set(planted "${CMAKE_CURRENT_BINARY_DIR}/planted")
file(WRITE "${planted}/plan/route.cpp" "#include \"exec/executor.hpp\"\n")
add_command_test(Source.IncludeCheckFindsAPlantedOne core "${CMAKE_CURRENT_SOURCE_DIR}/layers.py"
                 "${planted}")
set_tests_properties(Source.IncludeCheckFindsAPlantedOne PROPERTIES
                     PASS_REGULAR_EXPRESSION "plan/route.cpp must not include exec/executor.hpp")
