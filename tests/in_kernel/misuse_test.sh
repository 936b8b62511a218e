#!/usr/bin/env bash
# A file compiles as it is, and with -DMISUSE gives exactly the errors that its comments name.
# Usage: misuse_test.sh FILE COMPILER [OPTION...]
set -euo pipefail
export LC_ALL=C
file=$1
shift

"$@" "$file"
output=$("$@" -DMISUSE "$file" 2>&1 || true)
errors=$(grep ': error' <<<"$output" || true)
fail() {
  printf '%s\n%s\n' "$output" "$1"
  exit 1
}

mapfile -t messages < <(sed -n 's|^ *// error: ||p' "$file")
for message in "${messages[@]}"; do
  [[ $(grep -cF "ndcopy: $message" <<<"$errors") == 1 ]] || fail "Not exactly once: $message"
done
[[ $(wc -l <<<"$errors") == "${#messages[@]}" ]] || fail "There are other errors."
