include("${CMAKE_CURRENT_LIST_DIR}/ndcopy-targets.cmake")
