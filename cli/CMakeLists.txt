find_package(CLI11 2 REQUIRED)
find_package(Iconv REQUIRED)

# Tables, the reference and checked runs, on the public interface only. The tests use them too.
add_library(ndcopy_workload STATIC
  workload/arena.cpp
  workload/cells.cpp
  workload/random.cpp
  workload/reference.cpp
  workload/table.cpp
  workload/traffic.cpp
  workload/trial.cpp
  workload/workload.cpp)
target_include_directories(ndcopy_workload PUBLIC .)
target_link_libraries(ndcopy_workload PUBLIC ndcopy::ndcopy fmt::fmt Threads::Threads PRIVATE Iconv::Iconv)

add_executable(ndcopy_cli bench.cpp given_copy.cpp inspect.cpp main.cpp timing.cpp verify.cpp)
target_link_libraries(ndcopy_cli PRIVATE ndcopy_workload CLI11::CLI11)
# Parsing arguments needs no speed, and CLI11 takes long to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")
target_compile_definitions(ndcopy_cli PRIVATE NDCOPY_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(ndcopy_cli PROPERTIES OUTPUT_NAME ndcopy INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
install(TARGETS ndcopy_cli)
