# Sets NDCOPY_HAS_SYCL where DPC++ is present, and defines how to build with it beside the project's
# own C++ compiler.
set(NDCOPY_HAS_SYCL OFF)
if(NOT NDCOPY_SYCL)
  return()
endif()
if(NDCOPY_SANITIZE)
  message(STATUS "ndcopy: DPC++ cannot share another compiler's sanitisers, so no SYCL module")
  return()
endif()

find_program(NDCOPY_SYCL_COMPILER icpx DOC "The DPC++ compiler that builds the SYCL module")
if(NDCOPY_SYCL_COMPILER)
  file(REAL_PATH "${NDCOPY_SYCL_COMPILER}" sycl_root)
  cmake_path(GET sycl_root PARENT_PATH sycl_root)
  cmake_path(GET sycl_root PARENT_PATH sycl_root)
endif()
if(NOT NDCOPY_SYCL_COMPILER OR NOT EXISTS "${sycl_root}/include/sycl/sycl.hpp")
  if(NOT NDCOPY_SYCL STREQUAL "AUTO")
    message(FATAL_ERROR "NDCOPY_SYCL is on, but DPC++ was not found; set NDCOPY_SYCL_COMPILER to "
                        "the path that scripts/setup-sycl prints, or -DNDCOPY_SYCL=OFF")
  endif()
  message(STATUS "ndcopy: no DPC++, so no SYCL module")
  return()
endif()
set(NDCOPY_HAS_SYCL ON)

# A process has one C++ library, so DPC++ must build against the project's and not a newer one.
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -dumpmachine OUTPUT_VARIABLE sycl_target
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-libgcc-file-name OUTPUT_VARIABLE sycl_gcc
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET sycl_gcc PARENT_PATH sycl_gcc)
# DPC++ defaults to fast math. With an image for each kernel, only those in use are compiled at run
# time, and one that needs fp64 does not keep the others from a device without it.
set(sycl_compiler "${NDCOPY_SYCL_COMPILER}" "--target=${sycl_target}" "--sysroot=${CMAKE_SYSROOT}/"
                  "--gcc-install-dir=${sycl_gcc}" -fp-model=precise -ffp-contract=off
                  -Wno-overriding-option)
set(sycl_device_options -fsycl -fsycl-device-code-split=per_kernel -fno-sycl-instrument-device-code)

# ndcopy_add_sycl_binary(TARGET OUTPUT KERNELS file HOST files... COMPILE options... LINK options...
#                        DEPENDS files...)
# SYCL's headers take seconds to compile, so the HOST files make one translation unit.
function(ndcopy_add_sycl_binary target output)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" KERNELS "HOST;COMPILE;LINK;DEPENDS")
  set(options -std=c++20 -fPIC -fvisibility=hidden -Wall -Wextra -Wpedantic -Wshadow
              "-I${PROJECT_SOURCE_DIR}/include" ${arg_COMPILE})
  if(NDCOPY_WERROR)
    list(APPEND options -Werror)
  endif()
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${target}")
  set(units kernels)
  set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/${arg_KERNELS}" ${sycl_device_options} -Xarch_host -O0)
  if(arg_HOST)
    list(TRANSFORM arg_HOST REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n")
    string(JOIN "" includes ${arg_HOST})
    file(CONFIGURE OUTPUT "${stem}_host.cpp" CONTENT "${includes}")
    list(APPEND units host)
    set(host "${stem}_host.cpp" -isystem "${sycl_root}/include"
             -DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
  endif()
  set(objects "")
  foreach(unit IN LISTS units)
    set(object "${stem}_${unit}.o")
    list(GET ${unit} 0 source)
    add_custom_command(OUTPUT "${object}" DEPENDS "${source}" DEPFILE "${object}.d"
      COMMAND ${sycl_compiler} ${options} -MD -MF "${object}.d" -o "${object}" -c ${${unit}}
      COMMENT "Building the ${unit} object of ${target} with DPC++" COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
  cmake_path(GET output PARENT_PATH directory)
  file(MAKE_DIRECTORY "${directory}")
  add_custom_command(OUTPUT "${output}" DEPENDS ${objects} ${arg_DEPENDS}
    COMMAND ${sycl_compiler} ${sycl_device_options} ${objects} ${arg_LINK}
            "-Wl,-rpath,${sycl_root}/lib" -o "${output}"
    COMMENT "Linking ${target} with DPC++" VERBATIM)
  add_custom_target(${target} ALL DEPENDS "${output}")
endfunction()
