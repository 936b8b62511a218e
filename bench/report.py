#!/usr/bin/env python3
"""Writes docs/performance.md and its plots from bench/performance.md.in and bench/results.

In the template, `$NAME` stands for the output of that measurement or for one of the tables below,
and `$NAME_machine` for the hardware of a measurement. The plots need Matplotlib.
"""

import argparse
import importlib
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from string import Template
from typing import Any

import stored
from measure import MEASUREMENTS, ROOT

Row = dict[str, Any]

PAGE = ROOT / "docs" / "performance.md"
# A smaller lead than this is within the noise of one run.
MIN_LEAD = 0.03

# Each line of a summary has a title, a measurement, and the memory that its rows must have.
SUMMARIES = {
    "large": [
        ("within the GPU", "device", ""),
        ("between the GPU and pinned memory", "transfer", "pinned"),
        ("between the GPU and pageable memory", "transfer", "host"),
        ("the same with `copy_async`", "transfer_async", "host"),
    ],
    "host": [("within the host, all cores", "host", "")],
    "opencl": [("within the GPU, through OpenCL", "opencl", "")],
    "middle": [("between the GPU and pageable memory", "middle", "")],
    "few_cores": [
        ("pinned, four cores", "four_cores", "pinned"),
        ("pinned, one core", "one_core", "pinned"),
        ("pageable, four cores", "four_cores", "host"),
        ("pageable, one core", "one_core", "host"),
    ],
    "host_one_thread": [("within the host, one thread", "host_one_thread", "")],
}


def table(heads: list[str], lines: Iterable[list[str]]) -> str:
    """Formats a table in Markdown, without the columns that are empty."""
    columns = [column for column in zip(heads, *lines, strict=True) if any(column[1:])]
    text = [f"| {' | '.join(cells)} |" for cells in zip(*columns, strict=True)]
    return "\n".join([text[0], "|---" * len(columns) + "|", *text[1:]])


def mean(fractions: Iterable[float]) -> str:
    """Formats a geometric mean."""
    return f"{statistics.geometric_mean(fractions):.2f}"


def best_peer(row: Row) -> tuple[str, float]:
    """Returns the name and the fraction of the fastest peer on a row."""
    name = max(row["peers"], key=row["peers"].get)
    return name, row["peers"][name]


def summary(lines: list[tuple[str, str, str]]) -> str:
    """Makes a table of means and worst rows, and lists the rows on which a peer leads."""
    cells, leads, machines = [], [], set()
    for title, name, memory in lines:
        result = stored.read(name)
        machines.add(result.machine)
        rows = [row for row in result.rows if memory in row["spaces"]]
        worst = min(rows, key=lambda row: row["fraction"])
        compared = [row for row in rows if "peers" in row]
        cells.append(
            [
                title,
                str(len(rows)),
                mean(row["fraction"] for row in rows),
                f"{worst['fraction']:.2f}, `{worst['name']}`",
                mean(best_peer(row)[1] for row in compared) if compared else "",
            ]
        )
        for row in compared:
            peer, fraction = best_peer(row)
            if fraction > row["fraction"] + MIN_LEAD:
                turns = f"{row['duel']:.2f}" if "duel" in row else ""
                ours = f"{row['fraction']:.2f}"
                leads.append(
                    [f"`{row['name']}`", row["spaces"], ours, f"{fraction:.2f}, {peer}", turns]
                )
    if len(machines) > 1:
        sys.exit(f"one table has results of several machines: {'; '.join(sorted(machines))}")
    text = table(["copies", "rows", "geometric mean", "worst row", "fastest peer"], cells)
    if leads:
        heads = ["row", "memory", "ndcopy", "peer", "speed over the peer's, in turns"]
        text += f"\n\nA peer leads by more than {MIN_LEAD} on these rows:\n\n{table(heads, leads)}"
    return text


def random_copies() -> str:
    """Summarises the random copies by what they do to an element."""
    rows = stored.read("random").rows
    lines = []
    for title, groups in (
        ("that keep their type", {"move"}),
        ("that convert", {"convert"}),
        ("with `alpha` or `beta`", {"combine"}),
        ("all", {"move", "convert", "combine"}),
    ):
        found = sorted(row["fraction"] for row in rows if row["group"] in groups)
        low = found[len(found) // 20]
        lines.append([title, str(len(found)), mean(found), f"{low:.2f}", f"{found[0]:.2f}"])
    return table(["copies", "rows", "geometric mean", "5th percentile", "worst row"], lines)


def lists() -> str:
    """Lists the batches and gathers. A gather has no plan, so its time includes planning."""
    lines = []
    for row in stored.read("lists").rows:
        peer, fraction = best_peer(row)
        planned = f"{row['fraction']:.2f}" if "unplanned_fraction" in row else ""
        unplanned = row.get("unplanned_fraction", row["fraction"])
        lines.append([row["name"], planned, f"{unplanned:.3f}", f"{fraction:.3f}, {peer}"])
    return table(["work", "planned", "a new list", "peer"], lines)


def sizes() -> str:
    """Compares a blocking dense copy with the CUDA call, in each direction and at a few sizes."""
    shown = {"1 KiB": 1 << 10, "64 KiB": 1 << 16, "4 MiB": 1 << 22, "256 MiB": 1 << 28}
    lines: dict[str, list[str]] = {}
    for row in stored.read("sizes").rows:
        if row.get("layout") == "dense" and row["bytes"] in shown.values():
            cell = f"{row['seconds'] * 1e6:.1f} ({row['driver_seconds'] * 1e6:.1f})"
            lines.setdefault(row["direction"], [row["direction"]]).append(cell)
    return table(["µs for ndcopy (and for CUDA)", *shown], lines.values())


def page() -> str:
    """Returns the text of the page."""
    values = {}
    for name in MEASUREMENTS:
        values[f"{name}_machine"], values[name] = stored.read(name)
    values |= {name: summary(lines) for name, lines in SUMMARIES.items()}
    values |= {"random": random_copies(), "lists": lists(), "sizes": sizes()}
    template = Path(__file__).with_name("performance.md.in").read_text(encoding="utf-8")
    return Template(template).substitute(values)


def main() -> None:
    """Runs the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the page is out of date")
    if not parser.parse_args().check:
        PAGE.write_text(page(), encoding="utf-8")
        importlib.import_module("plot").draw_all(PAGE.parent / "plots")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit(f"{PAGE} is out of date; run bench/report.py")


if __name__ == "__main__":
    main()
