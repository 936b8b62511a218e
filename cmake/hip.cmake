# Sets NDCOPY_HAS_HIP where ROCm is present, and defines how to compile with its Clang beside the
# project's own C++ compiler.
set(NDCOPY_HAS_HIP OFF)
if(NOT NDCOPY_HIP)
  return()
endif()

set(rocm_folders ENV ROCM_PATH /opt/rocm)
find_program(NDCOPY_HIP_COMPILER amdclang++ HINTS ${rocm_folders} PATH_SUFFIXES bin
             DOC "The Clang that compiles the HIP module's kernels")
find_path(NDCOPY_HIP_HEADERS hip/hip_runtime_api.h HINTS ${rocm_folders} PATH_SUFFIXES include)
find_library(NDCOPY_HIP_LIBRARY amdhip64 HINTS ${rocm_folders} PATH_SUFFIXES lib)
if(NOT NDCOPY_HIP_COMPILER OR NOT NDCOPY_HIP_HEADERS OR NOT NDCOPY_HIP_LIBRARY)
  if(NOT NDCOPY_HIP STREQUAL "AUTO")
    message(FATAL_ERROR "NDCOPY_HIP is on, but ROCm was not found; set ROCM_PATH in the environment, "
                        "or NDCOPY_HIP_COMPILER to the path that scripts/setup-hip prints")
  endif()
  message(STATUS "ndcopy: no ROCm, so no HIP module")
  return()
endif()
set(NDCOPY_HAS_HIP ON)
set(NDCOPY_HIP_ARCHITECTURES gfx90a gfx942 CACHE STRING "AMD's GPUs to compile for")

add_library(ndcopy_hip_runtime INTERFACE)
target_compile_definitions(ndcopy_hip_runtime INTERFACE __HIP_PLATFORM_AMD__)
target_include_directories(ndcopy_hip_runtime SYSTEM INTERFACE "${NDCOPY_HIP_HEADERS}")
target_link_libraries(ndcopy_hip_runtime INTERFACE "${NDCOPY_HIP_LIBRARY}")

# ndcopy_compile_for_hip(VARIABLE SOURCES files... OPTIONS options...)
# Sets VARIABLE to the objects of the sources, whose paths must be absolute. CMake's own support for
# HIP does not find a distribution's packages before version 3.28.
function(ndcopy_compile_for_hip variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  list(TRANSFORM NDCOPY_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  # A call would need a stack in scratch memory, so every function is inlined.
  set(options -x hip ${architectures} -std=c++20 -O3 -DNDEBUG -ffp-contract=off -fPIC
              -mllvm=-amdgpu-early-inline-all=true -mllvm=-amdgpu-function-calls=false
              -fvisibility=hidden -Wall -Wextra
              "-I${PROJECT_SOURCE_DIR}/include" ${arg_OPTIONS})
  if(NDCOPY_WERROR)
    list(APPEND options -Werror)
  endif()
  set(objects "")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source STEM stem)
    set(object "${CMAKE_CURRENT_BINARY_DIR}/${stem}.hip.o")
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
      COMMAND "${NDCOPY_HIP_COMPILER}" ${options} -MD -MF "${object}.d" -o "${object}" -c "${source}"
      COMMENT "Building ${stem} with HIP" VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
  set(${variable} "${objects}" PARENT_SCOPE)
endfunction()
