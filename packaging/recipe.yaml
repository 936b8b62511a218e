# The conda package of the library and the command, with the CUDA and OpenCL modules. It runs
# without a GPU too. Build it with `rattler-build build --recipe packaging/recipe.yaml`.
package:
  name: ndcopy
  version: 0.2.0

source:
  path: ..

build:
  script:
    env:
      # An empty list stands for the project's default architectures.
      ARCHITECTURES: ${{ env.get("CUDAARCHS", default="") }}
    content:
      - unset CUDAARCHS
      - >-
        cmake -S . -B build -G Ninja $CMAKE_ARGS -DCMAKE_CUDA_ARCHITECTURES="$ARCHITECTURES"
        -DNDCOPY_CUDA=ON -DNDCOPY_OPENCL=ON
        -DNDCOPY_HIP=OFF -DNDCOPY_SYCL=OFF -DNDCOPY_FORTRAN=OFF -DNDCOPY_MPI=OFF
      - cmake --build build --parallel "$CPU_COUNT"
      - cmake --install build

requirements:
  build:
    - gxx_linux-64 14.*
    - sysroot_linux-64 2.28.*
    - cuda-nvcc_linux-64 13.0.*
    - cmake
    - ninja
  host:
    - cli11
    - cuda-cudart-static
    - cuda-nvtx-dev
    - cuda-version 13.0.*
    - fmt
    - libhwy
    - libiconv
    - ocl-icd
    - opencl-headers
  ignore_run_exports:
    # CUDA's runtime is linked statically, and its driver belongs to the machine.
    by_name: [cuda-cudart, cuda-version]

tests:
  - script:
      - ndcopy devices
      - ndcopy verify "$PREFIX/share/ndcopy/workloads/applications.tsv" --device host
  - package_contents:
      include: [ndcopy/ndcopy.hpp]
      files: [lib/libndcopy_cuda.so, lib/libndcopy_opencl.so, lib/cmake/ndcopy/ndcopy-config.cmake]

about:
  summary: Copies any strided N-d array to any other, across host and GPU memory
  license: Apache-2.0
  license_file: LICENSE
