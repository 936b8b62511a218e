cmake_minimum_required(VERSION 3.22)
project(ndcopy_examples LANGUAGES CXX)

if(NOT TARGET ndcopy::ndcopy)
  find_package(ndcopy 0.1 REQUIRED)
endif()

foreach(example field_levels streams_and_plans)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE ndcopy::ndcopy)
endforeach()
