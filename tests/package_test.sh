#!/usr/bin/env bash
# Installs, moves the installation, and builds the examples against it as another project would.
# Usage: package_test.sh CMAKE BUILD_DIRECTORY SOURCE_DIRECTORY
set -euo pipefail
cmake=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$cmake" --install "$2" --prefix "$work/first"
mv "$work/first" "$work/prefix"
"$work/prefix/bin/ndcopy" verify "$work/prefix/share/ndcopy/workloads/applications.tsv" --device host
"$cmake" -S "$3/examples" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix"
"$cmake" --build "$work/build"
"$work/build/field_levels"
"$work/build/streams_and_plans"

library=$(find "$work/prefix" -name libndcopy.so)
if readelf --dynamic "$library" | grep -i 'NEEDED.*cuda'; then
  echo "the core library links a GPU library"
  exit 1
fi
