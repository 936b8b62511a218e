# For all code that uses the library's own headers.
add_library(ndcopy_internal INTERFACE)
target_include_directories(ndcopy_internal INTERFACE . "${PROJECT_SOURCE_DIR}/include")
# Every back end rounds a product before it adds.
target_compile_options(ndcopy_internal INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>")

# Everything that needs no driver and keeps no state. Tests link it to reach the planner.
add_library(ndcopy_planner OBJECT
  layout/chunks.cpp
  layout/coefficients.cpp
  layout/combination.cpp
  layout/conflicts.cpp
  layout/disjoint_spans.cpp
  layout/entries.cpp
  layout/indexed.cpp
  layout/layout.cpp
  layout/overlap.cpp
  layout/problem.cpp
  layout/scaled.cpp
  layout/view_data.cpp
  plan/batch_group.cpp
  plan/estimate.cpp
  plan/explain.cpp
  plan/fill_plan.cpp
  plan/gpu/batch_table.cpp
  plan/gpu/dma_plan.cpp
  plan/gpu/indexed_plan.cpp
  plan/gpu/kernel_plan.cpp
  plan/gpu/scaled_plan.cpp
  plan/gpu/tile_grid.cpp
  plan/gpu/tile_launch.cpp
  plan/gpu/tuned_op.cpp
  plan/host/host_plan.cpp
  plan/host/matrix.cpp
  plan/machine.cpp
  plan/packing.cpp
  plan/select.cpp
  plan/step.cpp
  plan/tile_shape.cpp
  types/kinds.cpp
  types/names.cpp
)
file(GLOB routes CONFIGURE_DEPENDS plan/routes/*.cpp)
target_sources(ndcopy_planner PRIVATE ${routes})
target_compile_options(ndcopy_planner PRIVATE -fno-semantic-interposition)
target_link_libraries(ndcopy_planner PUBLIC ndcopy_internal fmt::fmt)

add_library(ndcopy SHARED
  api/batch.cpp
  api/buffer.cpp
  api/copy.cpp
  api/device.cpp
  api/device_choice.cpp
  api/event.cpp
  api/fill.cpp
  api/gather.cpp
  api/indexed_plan.cpp
  api/pinned.cpp
  api/plan.cpp
  api/pool.cpp
  api/stream.cpp
  device/current_device.cpp
  device/gpu.cpp
  device/host_machine.cpp
  device/placement.cpp
  device/queue.cpp
  device/side_streams.cpp
  device/temporary.cpp
  driver/context.cpp
  driver/in_flight.cpp
  driver/modules.cpp
  driver/stream_errors.cpp
  exec/chunk_workers.cpp
  exec/executor.cpp
  exec/jobs/batch.cpp
  exec/jobs/batch_state.cpp
  exec/jobs/copy.cpp
  exec/jobs/fill.cpp
  exec/jobs/indexed.cpp
  exec/jobs/indexed_call.cpp
  exec/jobs/indexed_pairs.cpp
  exec/jobs/indices.cpp
  exec/jobs/scaled.cpp
  exec/jobs/scaled_call.cpp
  exec/ring.cpp
  exec/schedule_cache.cpp
  exec/staging.cpp
  exec/steps.cpp
  exec/trace.cpp
  host/bands.cpp
  host/byte_tables.cpp
  host/converter.cpp
  host/elements.cpp
  host/fill.cpp
  host/gather.cpp
  host/host_copy.cpp
  host/lists.cpp
  host/number_loops.cpp
  host/scaled.cpp
  host/simd.cpp
  host/tiles.cpp
  host/walk.cpp
  memory/gate_pool.cpp
  memory/index_errors.cpp
  memory/pin_registry.cpp
  memory/scratch_pool.cpp
  order/block_pool.cpp
  order/block_uses.cpp
  order/dispatcher.cpp
  order/fence.cpp
  order/gates.cpp
  order/host_queue.cpp
  order/host_stream_bridge.cpp
  order/ordering.cpp
  order/pending_steps.cpp
  order/pool_registry.cpp
  order/process_exit.cpp
  order/stream_state.cpp
  support/allocation_errors.cpp
  support/cpu_quota.cpp
  support/fork.cpp
  support/loaded_libraries.cpp
  support/numa.cpp
  support/system_file.cpp
  support/thread_count.cpp
  support/threads.cpp
  support/waiting.cpp
  support/workers.cpp
)
add_library(ndcopy::ndcopy ALIAS ndcopy)
target_link_libraries(ndcopy PRIVATE ndcopy_planner hwy::hwy Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(ndcopy PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# A project in C or Fortran alone has no C++ compiler to ask this of.
target_compile_features(ndcopy PUBLIC "$<$<NOT:$<CXX_COMPILER_ID:>>:cxx_std_20>")
# The library's threads outlive any dlclose, so its code must too.
target_link_options(ndcopy PRIVATE "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/library.map"
                                   "LINKER:-z,nodelete")
set_target_properties(ndcopy PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
# Conversions run with traps masked; saying so lets their branches be vectorised.
# Clang would warn of the few types whose loops stay scalar.
set_source_files_properties(host/number_loops.cpp PROPERTIES
                            COMPILE_OPTIONS "-fno-trapping-math;$<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>")
# Highway can compile only one file of a unit for several instruction sets.
set_source_files_properties(host/byte_tables.cpp host/number_loops.cpp PROPERTIES
                            SKIP_UNITY_BUILD_INCLUSION ON)
if(NDCOPY_HAS_CUDA)
  # NVTX is headers alone, and loads nothing unless a profiler asks.
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE nvtx_headers)
  set_source_files_properties(exec/trace.cpp PROPERTIES COMPILE_OPTIONS "-DNDCOPY_NVTX;${nvtx_headers}")
endif()
install(TARGETS ndcopy EXPORT ndcopy-targets)
add_subdirectory(field)

function(ndcopy_add_module name)
  add_library(ndcopy_${name} MODULE ${ARGN})
  target_link_libraries(ndcopy_${name} PRIVATE ndcopy_internal Threads::Threads ${CMAKE_DL_LIBS})
  target_link_options(ndcopy_${name} PRIVATE
                      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/module.map")
endfunction()

# The modules for CUDA and HIP compile the same kernels.
set(kernel_sources backends/cuda/combining_kernels.cu backends/cuda/converting_kernels.cu
                   backends/cuda/kernels.cu backends/cuda/scaling_kernels.cu)
if(NDCOPY_HAS_CUDA)
  add_library(ndcopy_cuda_kernels OBJECT ${kernel_sources})
  target_link_libraries(ndcopy_cuda_kernels PRIVATE ndcopy_internal)
  # The machine code of each architecture takes about 8 MB, and nvcc compresses only PTX by itself.
  target_compile_options(ndcopy_cuda_kernels PRIVATE -Xfatbin=-compress-all)
  ndcopy_add_module(cuda backends/cuda/devices.cpp backends/cuda/driver.cpp backends/cuda/module.cpp
                    backends/cuda/vendor.cpp)
  list(JOIN NDCOPY_ARCHITECTURES_WITHOUT_PTX "," without_ptx)
  set_source_files_properties(backends/cuda/devices.cpp PROPERTIES COMPILE_DEFINITIONS
                              "NDCOPY_ARCHITECTURES_WITHOUT_PTX=${without_ptx}")
  target_link_libraries(ndcopy_cuda PRIVATE ndcopy_cuda_kernels CUDA::cudart_static)
  add_dependencies(ndcopy ndcopy_cuda)
  install(TARGETS ndcopy_cuda DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
if(NDCOPY_HAS_HIP)
  add_subdirectory(backends/hip)
endif()
if(NDCOPY_HAS_OPENCL)
  add_subdirectory(backends/opencl)
endif()
if(NDCOPY_HAS_SYCL)
  add_subdirectory(backends/sycl)
endif()
