# What scripts/demo and scripts/test need, for a machine without apt or root.
name: ndcopy
channels: [conda-forge]
dependencies:
  - gcc_linux-64=14
  - gxx_linux-64=14
  - gfortran_linux-64=14
  - sysroot_linux-64=2.34
  - binutils
  - ccache
  - cli11
  - cmake
  - fmt
  - gmock
  - gtest
  - libhwy
  - libiconv
  - ninja
  - pkg-config
  - python
