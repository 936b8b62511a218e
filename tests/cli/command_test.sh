#!/usr/bin/env bash
# The ndcopy command as a user meets it. Usage: command_test.sh NDCOPY WORKLOADS
set -euo pipefail
ndcopy=$1
edges=$2/edges.tsv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# expect STATUS PATTERN ARGUMENTS...
expect() {
  local wanted=$1 pattern=$2 status=0 output
  shift 2
  output=$("$ndcopy" "$@" 2>&1) || status=$?
  if [[ $status != "$wanted" ]] || ! grep -Eq -- "$pattern" <<<"$output"; then
    printf 'ndcopy %s: wanted status %s and /%s/, got %s:\n%s\n' "$*" "$wanted" "$pattern" "$status" "$output"
    exit 1
  fi
}

header='name\tgroup\tsrc_space\tdst_space\tsrc_dtype\tdst_dtype\tshape\tsrc_strides\tdst_strides\texpect'
table() { printf '%b\n' "$header" "$2" >"$work/$1"; }
table good.tsv 'a "b"\tmine\tpinned\tdevice\tf32\tf32\t300,200\t1,300\t200,1\tok'
table wrong.tsv 'hopeful\tmine\thost\thost\tf32\tf32\t4\t1\t1\toverflow'
table refused.tsv 'lossy\tmine\thost\thost\tc64\tf32\t4\t1\t1\tok'
table bad.tsv 'slip\tmine\thost\thost\tf32\tf32\tfour\t1\t1\tok'

expect 0 '^host ' devices
expect 0 '^cuda(:0 | +unavailable: .)' devices
expect 0 '^route: +buffered' explain "$edges" --row transpose_in_place --device host
expect 0 '^refused: rank_too_high' explain "$edges" --row rank_33
expect 0 '^route: +mapped' explain "$work/good.tsv" --device emulator
expect 2 "no row is named 'absent'" explain "$edges" --row absent
expect 0 '^2 passed, 0 failed$' verify "$work/good.tsv" "$work/good.tsv" --device host
expect 1 '^1 passed, 1 failed$' verify "$work/good.tsv" "$work/wrong.tsv"
expect 2 'bad.tsv:2: column 7 \(shape\)' verify "$work/bad.tsv"
expect 2 'missing.tsv: No such file' verify "$work/missing.tsv"
expect 2 'abacus' verify "$work/good.tsv" --device abacus:0
expect 2 'name a table' verify
expect 0 '^mine +1 rows, geometric mean [0-9.]+, worst' bench "$work/good.tsv" --threads 2 --device host
expect 0 '^\{"name": "a \\u0022b\\u0022", "group": "mine", .*"route": "mapped", .*"seconds": .*"fraction": [0-9.e-]+\}$' \
  bench "$work/good.tsv" --json --async --device emulator
expect 1 'FAILED lossy' bench "$work/refused.tsv"
expect 2 'threads' bench "$work/good.tsv" --threads 0
expect 0 '^layout: +elements of 2 B from 1 B, 35 \(dst \+2, src \+3\), 3 \(dst \+70, src \+1\)$' \
  explain --shape 5,7,3 --permute 2,0,1 --src-dtype u8 --dst-dtype bf16 --device host
expect 0 '^route: +packed' explain --shape 2000,1000 --src-space host --permute 1,0 --device emulator
expect 0 '^1 passed, 0 failed$' verify --shape 30,20 --src-strides=-25,1 --dst-strides 1,31 --dst-space pinned --device emulator
expect 0 '^copy +tiles' bench --shape 300,200 --permute 1,0 --device host
expect 2 '1 strides for 2 extents' explain --shape 3,2 --dst-strides 1
expect 2 'axis|permutation' explain --shape 3,2 --permute 0,0
expect 2 'requires --shape' explain --permute 1,0
expect 2 'excludes' explain "$edges" --shape 3
expect 0 '^layout: ' explain --random 3 --seed 7 --device host
