# Part of libndcopy itself, but written on its public interface alone.
target_sources(ndcopy PRIVATE unit.cpp)
# It only keeps books, so the slower optimisations are not worth their time to compile.
set(level "$<$<CONFIG:Release>:-O1>")
if(NDCOPY_SANITIZE)
  set(level -O0)
endif()
set_source_files_properties(unit.cpp TARGET_DIRECTORY ndcopy PROPERTIES COMPILE_OPTIONS "${level}")
