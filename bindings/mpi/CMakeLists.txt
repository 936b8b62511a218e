# The C interface is part of libndcopy_mpi itself.
target_sources(ndcopy_mpi PRIVATE c.cpp)

if(NOT NDCOPY_HAS_FORTRAN)
  return()
endif()

# The module takes communicators as integers, so it needs no Fortran interface of MPI.
add_library(ndcopy_mpi_fortran SHARED fortran.cpp ndcopy_mpi.f90)
add_library(ndcopy::mpi_fortran ALIAS ndcopy_mpi_fortran)
target_link_libraries(ndcopy_mpi_fortran PUBLIC ndcopy::mpi ndcopy::fortran
                                         PRIVATE ndcopy_internal MPI::MPI_CXX)
target_compile_options(ndcopy_mpi_fortran PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1>)
# Beside the module `ndcopy`, with which it is found and installed.
get_target_property(modules ndcopy_fortran Fortran_MODULE_DIRECTORY)
set_target_properties(ndcopy_mpi_fortran PROPERTIES
  EXPORT_NAME mpi_fortran VERSION ${PROJECT_VERSION} SOVERSION 0 INSTALL_RPATH "$ORIGIN"
  Fortran_MODULE_DIRECTORY "${modules}")
install(TARGETS ndcopy_mpi_fortran EXPORT ndcopy-targets)
ndcopy_install_pkg_config(ndcopy-mpi-fortran)
