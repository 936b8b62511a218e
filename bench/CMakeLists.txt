if(NDCOPY_HAS_CUDA)
  add_executable(size_bench sizes.cpp)
  target_link_libraries(size_bench PRIVATE ndcopy::ndcopy fmt::fmt CUDA::cudart_static)
endif()
