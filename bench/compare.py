"""Times ndcopy and its peers on one table, and prints one JSON object a row.

The objects are those of `ndcopy bench --json`, with `peers` added: each peer's fraction of the same
ceiling. Needs a GPU, PyTorch, CuPy, JAX and NumPy.
"""

import argparse
import json
import os
import statistics
import subprocess
import time
from pathlib import Path

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["JAX_ENABLE_X64"] = "true"

import torch
from libraries import PEERS, Call, Queued, allocate
from tables import Row, read_rows

SECONDS_PER_MEDIAN = 0.03
# A call that takes longer than this is timed once more, and no further.
SLOW_SECONDS = 0.05


def median_seconds(call: Call) -> float:
    """The median wall time, after a call that warms up and compiles."""
    call()
    times: list[float] = []
    while not times or (
        times[0] < SLOW_SECONDS and (len(times) < 5 or sum(times) < SECONDS_PER_MEDIAN)  # noqa: PLR2004
    ):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / (call.calls if isinstance(call, Queued) else 1)


def peer_seconds(row: Row) -> dict[str, float]:
    """The time of each peer that can do the row."""
    dst, src = allocate(row.dst), allocate(row.src)
    calls = {name: build(row, dst, src) for name, build in PEERS.items()}
    return {name: median_seconds(call) for name, call in calls.items() if call is not None}


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--ndcopy", default="ndcopy", help="the command (default: on the PATH)")
    parser.add_argument("--threads", type=int, help="host threads, for ndcopy and PyTorch")
    arguments = parser.parse_args()

    command = [arguments.ndcopy, "bench", "--json", str(arguments.table)]
    if arguments.threads:
        command += ["--threads", str(arguments.threads)]
        torch.set_num_threads(arguments.threads)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    results = {result["name"]: result for result in map(json.loads, output.splitlines())}
    for row in read_rows(arguments.table):
        result = results[row.name]
        result["peers"] = {
            name: round(result["ceiling_seconds"] / seconds, 3)
            for name, seconds in peer_seconds(row).items()
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
