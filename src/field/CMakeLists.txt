# Part of libndcopy itself, but written on its public interface alone.
target_sources(ndcopy PRIVATE unit.cpp)
# It only keeps books, which gains nothing from the slower optimisations.
set_source_files_properties(unit.cpp TARGET_DIRECTORY ndcopy PROPERTIES
                            COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>")
