#!/usr/bin/env bash
# The code that a guide shows in a language is that of examples, which other tests run.
# Usage: guide_test.sh GUIDE LANGUAGE EXAMPLE...
set -euo pipefail
fence='```'
sed -n "/^$fence$2\$/,/^$fence\$/{/^$fence/!p}" "$1" | diff - <(cat "${@:3}")
