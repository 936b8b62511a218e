"""Runs the benchmarks of the performance page, and stores their output in bench/results.

Needs the target `benchmarks` of a build with CUDA and MPI, the Python package, PyTorch, CuPy
and JAX. A benchmark that fails leaves its earlier result in place.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import stored

ROOT = Path(__file__).resolve().parents[1]

MEASUREMENTS = {
    "device": "python3 bench/compare.py workloads/device.tsv",
    "transfer": "python3 bench/compare.py workloads/transfer.tsv",
    "transfer_async": "ndcopy bench --json workloads/transfer.tsv --async",
    "host": "python3 bench/compare.py workloads/host.tsv",
    "random": "ndcopy bench --json --random 300 --seed 3121",
    "opencl": "ndcopy bench --json workloads/device.tsv --device opencl:0",
    "conversions": "conversion_bench cuda",
    "host_conversions": "conversion_bench host",
    "serving": "python3 bench/serving.py",
    "calls": "python3 bench/python_calls.py",
    "sizes": "size_bench",
    "clears": "clear_bench",
    "pool": "pool_bench",
    "middle": "python3 bench/compare.py workloads/middle.tsv",
    "four_cores": "taskset --cpu-list 0-3 ndcopy bench --json workloads/transfer.tsv",
    "one_core": "taskset --cpu-list 0 ndcopy bench --json workloads/transfer.tsv",
    "host_one_thread": "python3 bench/compare.py workloads/host.tsv --threads 1",
    "shared_cores": "python3 bench/shared_cores.py",
    "quota": "python3 bench/shared_cores.py --cgroup /sys/fs/cgroup/two_cpus --seconds 1",
    "lists": "python3 bench/compare_lists.py list_bench",
    "block_views": "block_view_bench cuda 16",
    "chunk_loop": "cloud_step",
    "mpi_host": "scripts/mpirun-local 8 mpi_host_bench",
    "mpi_gpu": "scripts/mpirun-local 1 mpi_gpu_bench",
    "mpi_planner": "mpi_planner_bench",
    "in_kernel": "in_kernel_bench",
}


def output_of(command: str) -> str:
    """Runs a command in the checkout, and returns what it prints."""
    words = shlex.split(command)
    return subprocess.run(words, check=True, cwd=ROOT, stdout=subprocess.PIPE, text=True).stdout


def describe_machine() -> str:
    """Names the processor and the first GPU. A virtual Xeon tells its kind only by its cache."""
    facts = dict(re.findall(r"^\s*(.+?):\s+(.+)$", output_of("lscpu"), re.MULTILINE))
    cache = facts["L3 cache"].split(" (")[0]
    host = (
        f"{len(os.sched_getaffinity(0))} cores of an {facts['Model name']} with {cache} of L3 cache"
    )
    gpu = re.search(r"^cuda:0\s+([^,]+)", output_of("ndcopy devices"), re.MULTILINE)
    return f"an {gpu[1]}, beside {host}" if gpu else host


def main() -> int:
    """Runs the command, and returns the number of benchmarks that failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MEASUREMENTS)} (default: all)")
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin", help="their folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MEASUREMENTS):
        parser.error(f"there is no measurement called {', '.join(sorted(unknown))}")
    os.environ["PATH"] = f"{arguments.programs.resolve()}:{os.environ['PATH']}"
    machine = describe_machine()
    failures = 0
    for name in arguments.names or MEASUREMENTS:
        print(f"{name}: {MEASUREMENTS[name]}", flush=True)
        try:
            stored.write(name, stored.Result(machine, output_of(MEASUREMENTS[name])))
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main())
