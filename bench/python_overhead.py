"""What calling from Python costs: small copies against NumPy, large ones against C++.

Needs the installed package, whose `ndcopy bench` gives the C++ times. Rows with a GPU side run if
there is one, with whichever of PyTorch and CuPy are installed. Exits with 1 if a target is missed.

Host threads run at a different speed in each process and on each allocation. So each round starts a
new process for either language, and the median round counts. The last column compares with the C++
function called in Python's process on the same arrays, with no Python around it.
"""

import importlib.util
import json
import multiprocessing
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy
from tables import Row, Side, read_rows

import ndcopy
from ndcopy import _core, _readers

MAX_TIMES_NUMPY = 3.0
MIN_FRACTION_OF_CPP = 0.95
ROUNDS = 11
# As in `ndcopy bench`.
MIN_RUNS, MAX_RUNS, SECONDS_PER_MEDIAN = 5, 200, 0.03

WORKLOADS = Path(__file__).parents[1] / "workloads"
ROWS = {
    "host.tsv": ["dense", "transpose_f32"],
    "device.tsv": ["dense", "stencil_interior", "transpose_f32", "nchw_to_nhwc_f16"],
    "transfer.tsv": ["fortran_to_c_3d_up_pinned", "stencil_interior_down_pageable"],
}
TYPES = {"f16": "float16", "f32": "float32", "f64": "float64"}

# A row, and the framework that holds its device's side.
Case = tuple[Row, str]


def small_copies() -> bool:
    square = numpy.arange(64.0).reshape(8, 8)
    met = True
    for name, src in ("dense", square), ("transposed", square.T), ("f32", square.astype("f4")):
        names = {"ndcopy": ndcopy, "numpy": numpy, "dst": numpy.empty((8, 8)), "src": src}
        timers = [
            timeit.Timer(f"{call}(dst, src)", globals=names)
            for call in ("ndcopy.copy", "numpy.copyto")
        ]
        turns = [[timer.timeit(5000) / 5000 for timer in timers] for _ in range(30)]
        ours, theirs = map(min, zip(*turns, strict=True))
        print(
            f"8x8 f64 from {name:<11} ndcopy {ours * 1e9:5.0f} ns   numpy.copyto "
            f"{theirs * 1e9:5.0f} ns   {ours / theirs:.2f} times"
        )
        met &= ours <= MAX_TIMES_NUMPY * theirs
    return met


def array_for(side: Side, framework: str) -> Any:  # noqa: ANN401
    """In memory from the allocator that the C++ side uses, holding values other than zero."""
    device = "host" if side.space == "host" else ndcopy.best_device()
    flat = ndcopy.empty(side.length, TYPES[side.dtype], device, pinned=side.space == "pinned")
    ndcopy.fill(flat, 1.2345)
    size = flat.dtype.itemsize
    strides = [stride * size for stride in side.strides]
    if side.space != "device":
        memory = numpy.asarray(flat)
        return numpy.ndarray(side.shape, flat.dtype, memory, side.offset * size, strides)
    module = importlib.import_module(framework)
    shared = module.from_dlpack(flat)
    if framework == "torch":
        return shared.as_strided(side.shape, side.strides, side.offset)
    return module.ndarray(side.shape, flat.dtype, shared.data + side.offset * size, strides)


def median_seconds(*calls: Callable[[], object]) -> list[float]:
    """Each call's, with the calls taking turns."""
    for call in calls:
        call()
    turns: list[list[float]] = []
    spent = 0.0
    while len(turns) < MIN_RUNS or (spent < SECONDS_PER_MEDIAN and len(turns) < MAX_RUNS):
        turns.append([])
        for call in calls:
            start = time.perf_counter()
            call()
            turns[-1].append(time.perf_counter() - start)
        spent += turns[-1][0]
    return [statistics.median_high(times) for times in zip(*turns, strict=True)]


def cpp_seconds(table: str) -> dict[str, float]:
    command = [sys.executable, "-m", "ndcopy", "bench", str(WORKLOADS / table), "--json"]
    command += [f"--row={name}" for name in ROWS[table]]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return {result["name"]: result["seconds"] for result in map(json.loads, lines)}


def python_seconds(case: Case) -> list[float]:
    """Of `ndcopy.copy`, and of the bare C++ function."""
    row, framework = case
    dst, src = array_for(row.dst, framework), array_for(row.src, framework)
    target, source = _readers.read(dst, None, True), _readers.read(src, None, False)
    stream = ndcopy.Stream.default_of(source.device if target.device.is_host else target.device)
    plain = _core.Options(False, 1, 0, False, 0)
    bare = partial(_core.copy, target.view, source.view, plain, stream._native, True)
    return median_seconds(partial(ndcopy.copy, dst, src), bare)


def python_round(cases: list[Case]) -> dict[Case, list[float]]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return dict(zip(cases, process.map(python_seconds, cases), strict=True))


def large_copies(table: str, frameworks: list[str]) -> bool:
    rows = [row for row in read_rows(WORKLOADS / table) if row.name in ROWS[table]]
    cases = [(row, framework) for row in rows for framework in frameworks]
    turns = [(cpp_seconds(table), python_round(cases)) for _ in range(ROUNDS)]
    met = True
    for row, framework in cases:
        rounds = [(cpp[row.name], *python[row, framework]) for cpp, python in turns]
        cpp, python, _ = sorted(rounds, key=lambda times: times[0] / times[1])[ROUNDS // 2]
        in_process = statistics.median(bare / whole for _, whole, bare in rounds)
        print(
            f"{table:<13} {row.name:<31} {framework:<6} C++ {cpp * 1e6:8.1f} us   "
            f"Python {python * 1e6:8.1f} us   {cpp / python:.3f} of the speed   "
            f"{in_process:.3f} in one process"
        )
        met &= min(cpp / python, in_process) >= MIN_FRACTION_OF_CPP
    return met


def main() -> int:
    for device in ndcopy.devices():
        print(f"{device}: {device.description}")
    frameworks = [name for name in ("torch", "cupy") if importlib.util.find_spec(name)]
    multiprocessing.set_forkserver_preload(frameworks)
    met = [small_copies(), large_copies("host.tsv", ["numpy"])]
    if frameworks and not ndcopy.best_device().is_host:
        met += [large_copies(table, frameworks) for table in ("device.tsv", "transfer.tsv")]
    else:
        print("Not timing the GPU's rows, which need a GPU and PyTorch or CuPy.")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
