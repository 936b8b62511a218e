#!/usr/bin/env bash
# Usage: on_cuda_test.sh FOLDER PROGRAM [ARGUMENT...]
#
# Runs a program with the library in FOLDER, whose HIP module is mapped to CUDA. The folder has no
# CUDA module, which would claim the same memory. Exits with 77 without a GPU.
set -euo pipefail
[[ -e /dev/nvidiactl || -v NDCOPY_TEST_NEEDS_GPU ]] || exit 77
unset NDCOPY_TEST_NEEDS_GPU
NDCOPY_TEST_NEEDS=hip LD_PRELOAD=$1/libndcopy.so.0 exec "${@:2}"
