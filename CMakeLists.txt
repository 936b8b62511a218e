cmake_minimum_required(VERSION 3.22)
project(ndcopy VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Copies any strided N-d array to any other, across host and GPU memory")

set(NDCOPY_CUDA AUTO CACHE STRING "Build the CUDA module: ON, OFF, or AUTO if there is a toolkit")
set(NDCOPY_HIP AUTO CACHE STRING "Build the HIP module: ON, OFF, or AUTO if there is ROCm")
set(NDCOPY_OPENCL AUTO CACHE STRING "Build the OpenCL module: ON, OFF, or AUTO if there are headers")
set(NDCOPY_SYCL AUTO CACHE STRING "Build the SYCL module: ON, OFF, or AUTO if there is DPC++")
set(NDCOPY_FORTRAN AUTO CACHE STRING
    "Build the Fortran module: ON, OFF, or AUTO if there is a compiler")
set(NDCOPY_MPI AUTO CACHE STRING "Build the MPI library: ON, OFF, or AUTO if there is an MPI")
option(NDCOPY_CLI "Build the ndcopy command" ${PROJECT_IS_TOP_LEVEL})
option(NDCOPY_TESTS "Build the tests, examples and benchmarks" OFF)
option(NDCOPY_WERROR "Treat warnings as errors" OFF)
set(NDCOPY_SANITIZE "" CACHE STRING "Sanitisers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/cuda.cmake)
include(cmake/hip.cmake)
include(cmake/opencl.cmake)
include(cmake/sycl.cmake)
include(cmake/fortran.cmake)
include(cmake/mpi.cmake)
include(cmake/pkg-config.cmake)
if(NDCOPY_TESTS)
  enable_language(C)
endif()
find_package(Threads REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(hwy 1.0 REQUIRED)

set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Modules are found beside the library.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# An installation finds the libraries that it was linked with, also outside the system's folders.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>"
  "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-Wall;-Wextra;-ffree-line-length-100>"
  # As an option, because CMake before 3.25.2 does not know that nvcc has C++20.
  "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
if(CMAKE_Fortran_COMPILER_ID STREQUAL LLVMFlang AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 20)
  # This version compiles a procedure that has an assumed-rank argument only if it is asked to.
  add_compile_options("$<$<COMPILE_LANGUAGE:Fortran>:SHELL:-mmlir -allow-assumed-rank>")
endif()
if(NDCOPY_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Werror>"
                      "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-Werror>"
                      "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
if(NDCOPY_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:C,CXX,Fortran>:-fsanitize=${NDCOPY_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${NDCOPY_SANITIZE})
endif()

# For programs that only drive the library: checking them would take longer than all the rest.
function(ndcopy_spare_from_sanitizers target)
  if(NDCOPY_SANITIZE MATCHES address)
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_compile_definitions(${target} PRIVATE NDCOPY_WITH_ASAN)
  endif()
endfunction()

add_subdirectory(src)
add_subdirectory(bindings/c)
if(NDCOPY_HAS_FORTRAN)
  add_subdirectory(bindings/fortran)
endif()
add_subdirectory(src/mpi)
if(NDCOPY_HAS_MPI)
  add_subdirectory(bindings/mpi)
endif()
if(NDCOPY_CLI OR NDCOPY_TESTS)
  add_subdirectory(cli)
endif()
if(NDCOPY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()

include(CMakePackageConfigHelpers)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/ndcopy")
write_basic_package_version_file(ndcopy-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ndcopy-targets NAMESPACE ndcopy:: DESTINATION "${package_dir}")
install(FILES cmake/ndcopy-config.cmake "${PROJECT_BINARY_DIR}/ndcopy-config-version.cmake"
        DESTINATION "${package_dir}")
ndcopy_install_pkg_config(ndcopy)
install(DIRECTORY include/ DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY workloads DESTINATION "${CMAKE_INSTALL_DATADIR}/ndcopy")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DOCDIR}")
# The headers point to the manual, which points to the examples. A wheel has no headers.
if(NOT SKBUILD)
  install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DOCDIR}")
  install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DOCDIR}"
          PATTERN reference EXCLUDE PATTERN __pycache__ EXCLUDE)
endif()
