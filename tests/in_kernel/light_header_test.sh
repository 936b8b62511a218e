#!/usr/bin/env bash
# The header brings in no file from outside the library, which is what keeps it quick to compile.
# Usage: light_header_test.sh COMPILER INCLUDE_DIRECTORY
set -euo pipefail
"$1" -std=c++17 -nostdinc -nostdinc++ -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I "$2" -x c++ - \
  <<<'#include <ndcopy/device/copy.cuh>'
