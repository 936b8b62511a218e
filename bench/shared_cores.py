"""Measures host copies on cores that are shared, and the CPU time of a lone copy.

Needs the installed package and NumPy, and no GPU. The default number of threads is compared with
settings of NDCOPY_THREADS, first with one process for each CPU, and then with a single process.
Given the folder of a cgroup that has a quota, it instead runs a single process there, and also
gives the longest pause that the quota causes. Prints Markdown tables.
"""

import argparse
import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier
from typing import NamedTuple

import numpy

import ndcopy

# The settings take turns, because a shared machine changes its speed within seconds.
ROUNDS = 3
# The copies of this first share of a case's time are not counted, so that all processes are busy.
WARM_UP_SHARE = 0.2
# Some kernels count CPU time in ticks of 10 ms, so many lone copies are added up.
LONE_COPIES = 500
# This pause is long enough for every worker to go to sleep.
LONE_PAUSE_SECONDS = 2e-3


class Case(NamedTuple):
    name: str
    side: int
    is_transposed: bool = False
    pairs: int = 1
    writes_source: bool = False

    def arrays(self) -> tuple[numpy.ndarray, numpy.ndarray]:
        dst, src = numpy.ones((2, self.side, self.side), "f4")
        return dst, src.T if self.is_transposed else src


CASES = (
    Case("4 MiB", 1024),
    Case("4 MiB, 8 pairs in turn", 1024, pairs=8),
    Case("4 MiB, filled before each copy", 1024, writes_source=True),
    Case("4 MiB transposed", 1024, is_transposed=True),
    Case("64 MiB transposed", 4096, is_transposed=True),
)


class Timing(NamedTuple):
    copies_per_second: float
    longest_seconds: float


def time_case(case: Case, seconds: float, start: Barrier) -> Timing:
    pairs = itertools.cycle([case.arrays() for _ in range(case.pairs)])
    ndcopy.copy(*next(pairs))

    def copy_for(duration: float) -> Timing:
        ends = [time.perf_counter()]
        while ends[-1] - ends[0] < duration:
            dst, src = next(pairs)
            if case.writes_source:
                src.fill(len(ends))
            ndcopy.copy(dst, src)
            ends.append(time.perf_counter())
        return Timing((len(ends) - 1) / (ends[-1] - ends[0]), numpy.diff(ends).max())

    start.wait()
    copy_for(seconds * WARM_UP_SHARE)
    return copy_for(seconds * (1 - WARM_UP_SHARE))


def run_cases(
    threads: int | None, cgroup: Path | None, seconds: float, start: Barrier
) -> list[Timing]:
    """Runs in a forked process, in which the library counts its threads anew."""
    os.environ["NDCOPY_THREADS"] = str(threads or "")
    if cgroup:
        (cgroup / "cgroup.procs").write_text(str(os.getpid()))
    return [time_case(case, seconds, start) for case in CASES]


def time_processes(
    processes: int, threads: int | None, cgroup: Path | None, seconds: float
) -> list[Timing]:
    """Returns the timing of all processes together, for each case."""
    context = multiprocessing.get_context("fork")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        start = manager.Barrier(processes, timeout=60)  # type: ignore[attr-defined]
        runs = [pool.submit(run_cases, threads, cgroup, seconds, start) for _ in range(processes)]
        return [
            Timing(sum(t.copies_per_second for t in each), max(t.longest_seconds for t in each))
            for each in zip(*(run.result() for run in runs), strict=True)
        ]


def time_settings(
    settings: list[int | None], processes: int, cgroup: Path | None, seconds: float
) -> list[list[Timing]]:
    """Returns the median timing over the rounds, for each setting and each case."""
    rounds = [
        [time_processes(processes, threads, cgroup, seconds) for threads in settings]
        for _ in range(ROUNDS)
    ]
    return [[Timing(*each) for each in column] for column in numpy.median(rounds, axis=0)]


def compare_settings(title: str, processes: int, cgroup: Path | None, seconds: float) -> None:
    cpus = len(os.sched_getaffinity(0))
    settings = sorted({cpus, *(1 << power for power in range(cpus.bit_length()))})
    columns = time_settings([*settings, None], processes, cgroup, seconds)
    heads = " | ".join(f"{threads} thread(s)" for threads in settings)
    print(f"\n| {title}, copies/s | {heads} | default | default / best |")
    print("|---" * (len(settings) + 3) + "|")
    for case, *timings in zip(CASES, *columns, strict=True):
        rates = [timing.copies_per_second for timing in timings]
        cells = " | ".join(f"{rate:.0f}" for rate in rates)
        print(f"| {case.name} | {cells} | {rates[-1] / max(rates[:-1]):.2f} |", flush=True)
    if cgroup:
        print(f"\n| {title}, longest call in ms | {heads} | default |")
        print("|---" * (len(settings) + 2) + "|")
        for case, *timings in zip(CASES, *columns, strict=True):
            cells = " | ".join(f"{1e3 * timing.longest_seconds:.0f}" for timing in timings)
            print(f"| {case.name} | {cells} |")


def cpu_seconds_per_call(call: Callable[[], object], pause: float) -> float:
    """Counts all threads of the process, during the pauses too."""
    call()
    began = time.process_time()
    for _ in range(LONE_COPIES):
        call()
        if pause:
            time.sleep(pause)
    return (time.process_time() - began) / LONE_COPIES


def compare_cpu_time() -> None:
    dst, src = CASES[0].arrays()
    print(f"\n| CPU time of a copy of {CASES[0].name}, µs | ndcopy | NumPy | ratio |")
    print("|---" * 4 + "|")
    for name, pause in ("lone", LONE_PAUSE_SECONDS), ("back to back", 0):
        idle = cpu_seconds_per_call(lambda: None, pause)
        ours = cpu_seconds_per_call(lambda: ndcopy.copy(dst, src), pause) - idle
        theirs = cpu_seconds_per_call(lambda: numpy.copyto(dst, src), pause) - idle
        print(f"| {name} | {1e6 * ours:.0f} | {1e6 * theirs:.0f} | {ours / theirs:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cgroup", type=Path, help="the cgroup that the single process joins")
    parser.add_argument(
        "--seconds", type=float, default=0.5, help="for each case, setting and round"
    )
    arguments = parser.parse_args()
    if arguments.cgroup:
        compare_settings("under the quota", 1, arguments.cgroup, arguments.seconds)
        return
    cpus = len(os.sched_getaffinity(0))
    compare_settings(f"{cpus} processes on {cpus} CPUs", cpus, None, arguments.seconds)
    compare_settings(f"one process on {cpus} CPUs", 1, None, arguments.seconds)
    compare_cpu_time()


if __name__ == "__main__":
    main()
