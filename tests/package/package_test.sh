#!/usr/bin/env bash
# Builds and runs the examples outside the checkout, as another project would.
# Usage: package_test.sh CMAKE BUILD_DIRECTORY SOURCE_DIRECTORY CHECK [CMAKE_OPTION...]
# CHECK is one of the functions at the end. CC, CXX and FC name the compilers.
set -euo pipefail
cmake=$1 build=$2 source=$3 check=$4
shift 4
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

install_and_move() {
  "$cmake" --install "$build" --prefix "$work/first" >/dev/null
  mv first prefix
  libraries=$(dirname "$(find "$work/prefix" -name libndcopy.so)")
}

# Arguments: the language, the example, and options for CMake.
run_consumer() {
  "$cmake" -S "$source/tests/package/consumer" -B consumer -DLANGUAGE="$1" -DSOURCE="$source/examples/$2" "${@:3}"
  "$cmake" --build consumer --parallel "$(nproc)"
  consumer/app
}

# The guides' compilers. Those of a conda environment find its libraries only through LDFLAGS.
read -ra link_options <<<"${LDFLAGS:-}"
cc() { command "${CC:-cc}" -std=c99 -pedantic -Wall -Wextra -Werror "$@" "${link_options[@]}"; }
gfortran() { command "${FC:-gfortran}" "$@" "${link_options[@]}"; }

commands_of() { "$source/tests/interface/commands_of.sh" "$1"; }

# Builds with the commands of a guide, which use pkg-config. Arguments: the guide and its example.
run_as_in_guide() {
  cp "$source/examples/$2" .
  export PKG_CONFIG_PATH=$libraries/pkgconfig
  eval "$(commands_of "$1")"
  LD_LIBRARY_PATH=$libraries ./a.out
}

# Each file that an installed header names must be installed too, unless it is a system header.
require_named_files() {
  local name missing=0
  find prefix -type f >installed
  while read -r name; do
    grep -q "/$name\$" installed && continue
    echo "an installed header names $name, which is not installed"
    missing=1
  done < <(grep -rhv '#include <' prefix/include |
    grep -oE '[[:alnum:]_/-]+\.(md|h|hpp|cuh|cpp|cu|f90|py)\b' | sort -u)
  return $missing
}

installed_cxx() {
  install_and_move
  require_named_files
  prefix/bin/ndcopy verify prefix/share/ndcopy/workloads/applications.tsv --device host
  "$cmake" -S "$source/examples" -B examples -DCMAKE_PREFIX_PATH="$work/prefix"
  "$cmake" --build examples --target field_levels ghost_cells streams_and_plans
  examples/field_levels
  examples/ghost_cells
  examples/streams_and_plans
  if readelf --dynamic "$libraries/libndcopy.so" | grep -iE 'NEEDED.*(cuda|fortran|mpi|omp)'; then
    echo "the core library links a GPU library, a Fortran runtime, MPI or OpenMP"
    exit 1
  fi
}

installed_c() {
  install_and_move
  run_as_in_guide c.md field_levels.c
  run_consumer C field_levels.c -DCMAKE_PREFIX_PATH="$work/prefix"
}

installed_fortran() {
  install_and_move
  run_as_in_guide fortran.md field_levels.f90
  run_consumer Fortran field_levels.f90 -DCMAKE_PREFIX_PATH="$work/prefix"
}

# Arguments: a launcher that takes a number of ranks and a program.
installed_mpi() {
  install_and_move
  "$cmake" -S "$source/examples/mpi" -B examples -DCMAKE_PREFIX_PATH="$work/prefix"
  "$cmake" --build examples --target transpose ${FC:+ring}
  "$@" 3 examples/transpose
  if [[ -n ${FC:-} ]]; then "$@" 2 examples/ring; fi
  PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --exists "ndcopy-mpi${FC:+-fortran}"
}

# Fetches a copy of the source that lies around the build directory as the checkout does, so that
# ccache sees the same paths. The second and third builds compile nothing of the library again.
fetched() {
  cp -r "$source"/{CMakeLists.txt,LICENSE,bindings,cmake,include,src,workloads} .
  export CCACHE_BASEDIR=$work
  run_consumer CXX field_levels.cpp -DFETCH_FROM="$work" -DNDCOPY_{CUDA,HIP,OPENCL,MPI}=OFF "$@"
  run_consumer C field_levels.c
  if [[ -n ${FC:-} ]]; then run_consumer Fortran field_levels.f90; fi
}

# Builds and installs a copy of the source with the manual's commands, and a home of its own. The
# arguments start the cache.
from_source() {
  cp -r "$source"/{CMakeLists.txt,CHANGELOG.md,LICENSE,README.md} .
  cp -r "$source"/{bindings,cli,cmake,docs,examples,include,scripts,src,workloads} .
  export CCACHE_BASEDIR=$work
  if command -v ccache >/dev/null; then
    CCACHE_DIR=$(ccache --get-config cache_dir)
    export CCACHE_DIR
  fi
  "$cmake" -S . -B build -DNDCOPY_{CUDA,HIP,OPENCL,SYCL,MPI}=OFF "$@"
  HOME=$work/home PATH=$(dirname "$cmake"):$PATH bash -ec "$(commands_of building.md)"
  rm -r build
  home/.local/bin/ndcopy verify workloads/applications.tsv --device host
  run_consumer CXX field_levels.cpp -DCMAKE_PREFIX_PATH="$work/home/.local"
}

"$check" "$@"
