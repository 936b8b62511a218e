# Checks today's libraries against each folder of releases/. CONTRIBUTING.md describes the checks.
if(NDCOPY_SANITIZE)
  return()
endif()

if(NDCOPY_HAS_MPI AND NDCOPY_HAS_FORTRAN)
  find_package(MPI REQUIRED COMPONENTS Fortran)
endif()

# layouts.py relies on how GCC's compilers write debug information.
set(layout_options --cxx "${CMAKE_CXX_COMPILER}")
if(NDCOPY_HAS_FORTRAN AND CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  list(APPEND layout_options --fortran "${CMAKE_Fortran_COMPILER}")
endif()
if(NDCOPY_HAS_MPI)
  list(APPEND layout_options --mpi-include ${MPI_CXX_INCLUDE_DIRS})
endif()

# Builds one program of `release` twice with the given libraries: from source against today's
# interface, and as a binary that has seen only the release's. Both run on today's libraries.
function(add_release_program file label)
  string(MAKE_C_IDENTIFIER "release_${release}_${file}" name)
  add_executable(${name}_source "${folder}/${file}")
  target_link_libraries(${name}_source PRIVATE ${ARGN})

  add_library(${name}_libraries INTERFACE)
  foreach(library ${ARGN})
    target_link_libraries(${name}_libraries INTERFACE $<LINK_ONLY:${library}>)
  endforeach()
  add_executable(${name}_binary "${folder}/${file}")
  target_link_libraries(${name}_binary PRIVATE ${name}_libraries)
  target_include_directories(${name}_binary PRIVATE "${unpacked}/include")
  set(language CXX)
  if(file MATCHES "f90$")
    set(language Fortran)
    add_dependencies(${name}_binary release_${release}_modules)
    target_include_directories(${name}_binary PRIVATE "${unpacked}/modules")
  endif()

  foreach(form source binary)
    set(program ${name}_${form})
    set(test Release.${release}.${file}/${form})
    # A frozen program cannot be changed to please a newer compiler's warnings.
    target_compile_options(${program} PRIVATE -O0 -w)
    set_target_properties(${program} PROPERTIES Fortran_MODULE_DIRECTORY ${program}_modules)
    add_dependencies(${program} ndcopy_emulator)
    if(label STREQUAL mpi)
      target_link_libraries(${program} PRIVATE MPI::MPI_${language})
      add_command_test(${test} "compatibility;mpi" "${CMAKE_COMMAND}" -E env
                       "MPIEXEC=${MPIEXEC_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/scripts/mpirun-local"
                       2 $<TARGET_FILE:${program}> emulator)
      set_tests_properties(${test} PROPERTIES PROCESSORS 2)
    else()
      add_command_test(${test} "compatibility;${label}" ${program} host emulator)
    endif()
  endforeach()
endfunction()

file(GLOB archives CONFIGURE_DEPENDS releases/*/interface.tar.gz)
if(NOT archives)
  message(FATAL_ERROR "tests/compatibility/releases has no interface.tar.gz; restore it from Git")
endif()
foreach(archive ${archives})
  cmake_path(GET archive PARENT_PATH folder)
  cmake_path(GET folder FILENAME release)
  set(unpacked "${CMAKE_CURRENT_BINARY_DIR}/${release}")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${unpacked}")

  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(arguments "${unpacked}" "${folder}/templates.hpp" "${PROJECT_SOURCE_DIR}" ${layout_options})
    add_command_test(Release.${release}.KeepsItsLayouts "compatibility;core"
                     "${CMAKE_CURRENT_SOURCE_DIR}/layouts.py" ${arguments})
    if(release STREQUAL 0.1.0)
      add_command_test(Release.LayoutCheckFindsPlantedChanges "compatibility;core"
                       "${CMAKE_CURRENT_SOURCE_DIR}/layouts_test.py" ${arguments})
    endif()
  endif()
  add_command_test(Release.${release}.TablesStillRead "compatibility;core"
                   "${CMAKE_CURRENT_SOURCE_DIR}/tables_test.sh" $<TARGET_FILE:ndcopy_cli>
                   "${unpacked}/workloads")

  add_release_program(program.cpp core ndcopy::ndcopy)
  add_release_program(program.c c ndcopy::ndcopy)
  if(NDCOPY_HAS_MPI)
    add_release_program(mpi_program.cpp mpi ndcopy::mpi)
  endif()
  if(NDCOPY_HAS_FORTRAN)
    # Only the module files of this target are used. No program links its objects.
    file(GLOB_RECURSE modules "${unpacked}/bindings/*.f90")
    add_library(release_${release}_modules OBJECT ${modules})
    # The module for default `logical` pointers needs the compiler's extensions.
    target_compile_options(release_${release}_modules PRIVATE -O0 -w
                           $<$<Fortran_COMPILER_ID:GNU>:-std=gnu>)
    set_target_properties(release_${release}_modules PROPERTIES
                          Fortran_MODULE_DIRECTORY "${unpacked}/modules")
    add_release_program(program.f90 fortran ndcopy::fortran)
    if(NDCOPY_HAS_MPI)
      add_release_program(mpi_program.f90 mpi ndcopy::mpi_fortran)
    endif()
  endif()
endforeach()
