"""Times ndcopy and its peers on one table, and prints one JSON object a row.

The objects are those of `ndcopy bench --json`, with `peers` added: each peer's fraction of the
ceiling. Needs PyTorch and NumPy; with a GPU, also CuPy and JAX. Without one, every row must lie in
pageable host memory.

The link's speed drifts and differs between allocations. So with ndcopy's Python package installed,
a transfer that a peer does well also gets `duel`: ndcopy's speed over the fastest peer's, the two
taking turns call by call on the same arrays.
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
from libraries import HAS_GPU, PEERS, Call, Queued, allocate, ndcopy_copy
from tables import Row, Side, read_rows

SECONDS_PER_MEDIAN = 0.03
# A call that takes longer than this is timed once more, and no further.
SLOW_SECONDS = 0.05
# As in `ndcopy bench`. A peer that reaches less than CONTENDER of the link gets one round.
TRANSFER_ROUNDS = 7
CONTENDER = 0.3
DUEL_TURNS = 51


def seconds_of(call: Call) -> float:
    """The wall time of one call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call: Call) -> float:
    """The median wall time, after a call that warms up and compiles."""
    call()
    times: list[float] = []
    while not times or (
        times[0] < SLOW_SECONDS and (len(times) < 5 or sum(times) < SECONDS_PER_MEDIAN)  # noqa: PLR2004
    ):
        times.append(seconds_of(call))
    return statistics.median(times) / (call.calls if isinstance(call, Queued) else 1)


def link_ceiling(row: Row, payload: int) -> Call | None:
    """The dense copy of pinned memory, if the row crosses the link."""
    if (row.dst.space == "device") == (row.src.space == "device"):
        return None
    pinned = torch.ones(payload, dtype=torch.uint8, pin_memory=True)
    on_device = torch.ones(payload, dtype=torch.uint8, device="cuda")
    dst, src = (on_device, pinned) if row.dst.space == "device" else (pinned, on_device)
    return lambda: dst.copy_(src)


def fraction_of_link(call: Call, link: Call) -> float:
    """The link drifts, so the two take turns."""
    fractions: list[float] = []
    while not fractions or (fractions[0] >= CONTENDER and len(fractions) < TRANSFER_ROUNDS):
        seconds = median_seconds(call)
        fractions.append(median_seconds(link) / seconds)
    return statistics.median(fractions)


def duel(ours: Call, theirs: Call) -> float:
    """How many times as fast the first is. Each follows a call of its own, which is not timed."""
    ratios = []
    for _ in range(DUEL_TURNS):
        ours()
        seconds = seconds_of(ours)
        theirs()
        ratios.append(seconds_of(theirs) / seconds)
    return statistics.median(ratios)


def queued_ceiling(payload: int) -> Call:
    """The dense copy within the device, for a peer that does not pay for a wait in each call."""
    dst, src = (allocate(Side("device", "u8", (payload,), (1,), 0)) for _ in range(2))
    return Queued(lambda: dst.copy_(src), lambda _: torch.cuda.synchronize())


def time_peers(row: Row, payload: int, ceiling_seconds: float) -> dict[str, object]:
    """The fields that the peers add to a row's result."""
    dst, src = allocate(row.dst), allocate(row.src)
    link = link_ceiling(row, payload)
    calls = {name: call for name, build in PEERS.items() if (call := build(row, dst, src))}
    fractions = {}
    for name, call in calls.items():
        if link:
            fraction = fraction_of_link(call, link)
        elif isinstance(call, Queued):
            fraction = median_seconds(queued_ceiling(payload)) / median_seconds(call)
        else:
            fraction = ceiling_seconds / median_seconds(call)
        fractions[name] = round(fraction, 3)
    fastest = max(fractions, key=fractions.__getitem__)
    if link and fractions[fastest] >= CONTENDER and (ours := ndcopy_copy(row, dst, src)):
        return {"peers": fractions, "duel": round(duel(ours, calls[fastest]), 3)}
    return {"peers": fractions}


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--ndcopy", default="ndcopy", help="the command (default: on the PATH)")
    parser.add_argument("--threads", type=int, help="host threads, for ndcopy and PyTorch")
    arguments = parser.parse_args()

    rows = list(read_rows(arguments.table))
    for row in rows:
        if not HAS_GPU and {row.dst.space, row.src.space} != {"host"}:
            parser.error(f"the row {row.name} needs a GPU, and PyTorch finds none")

    command = [arguments.ndcopy, "bench", "--json", str(arguments.table)]
    if arguments.threads:
        command += ["--threads", str(arguments.threads)]
        torch.set_num_threads(arguments.threads)
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    results = {result["name"]: result for result in map(json.loads, output.splitlines())}
    for row in rows:
        result = results[row.name]
        result |= time_peers(row, result["bytes"], result["ceiling_seconds"])
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
