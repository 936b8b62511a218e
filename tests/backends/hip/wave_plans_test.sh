#!/usr/bin/env bash
# Usage: wave_plans_test.sh RECORD_CALLS TABLE
#
# Checks that the size of a wave reaches the planner: some launches change with it, and with it alone.
set -euo pipefail
launches() { "$@" | grep launch; }

narrow=$(launches "$@")
again=$(launches "$@")
wide=$(launches env NDCOPY_TEST_WIDE_WAVES=1 "$@")
[[ $narrow == "$again" && $narrow != "$wide" ]]
