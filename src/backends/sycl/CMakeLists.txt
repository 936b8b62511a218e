set(module "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libndcopy_sycl.so")
set(exports "${PROJECT_SOURCE_DIR}/cmake/module.map")
# Kernel bodies read memory as whichever width suits them.
ndcopy_add_sycl_binary(ndcopy_sycl "${module}"
  KERNELS kernels.cpp
  HOST context.cpp devices.cpp events.cpp gates.cpp memory.cpp module.cpp opencl.cpp
  COMPILE -O2 -fno-strict-aliasing "-I${PROJECT_SOURCE_DIR}/src"
  LINK -shared "-Wl,--version-script=${exports}" -Wl,-z,defs -pthread -ldl
  DEPENDS "${exports}")
add_dependencies(ndcopy ndcopy_sycl)
install(PROGRAMS "${module}" DESTINATION "${CMAKE_INSTALL_LIBDIR}")
