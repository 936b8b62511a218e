"""Runs list_bench, adds `torch.index_select` to its gathers, and prints one JSON object a line."""

import argparse
import json
import statistics
import subprocess
import time

import torch

# As in lists.cpp.
QUEUED_GATHERS = 10
TURNS = 15


def index_select_seconds(rows: int, row_bytes: int) -> float:
    """The median time to gather half of a table's rows of floats, in a random order."""
    table = torch.rand(2 * rows, row_bytes // 4, device="cuda")
    indices = torch.randperm(2 * rows, device="cuda")[:rows]
    picked = torch.empty_like(table[:rows])
    times = []
    for _ in range(TURNS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(QUEUED_GATHERS):
            torch.index_select(table, 0, indices, out=picked)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times) / QUEUED_GATHERS


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list_bench", help="the program")
    command = [parser.parse_args().list_bench]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    for result in map(json.loads, output.splitlines()):
        if "rows" in result:
            seconds = index_select_seconds(result["rows"], result["row_bytes"])
            result["peers"] = {"torch.index_select": round(result["ceiling_seconds"] / seconds, 3)}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
