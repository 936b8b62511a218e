#!/usr/bin/env bash
# Prints the shell commands of a page in docs/, and fails if it has none.
set -euo pipefail
fence='```'
sed -n "/^${fence}sh\$/,/^$fence\$/{/^$fence/!p}" "$(dirname "$0")/../../docs/$1" | grep .
