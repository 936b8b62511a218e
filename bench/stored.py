"""Reads and writes the files of bench/results.

A file holds one measurement. Its first line names the machine, and the rest is what the benchmark
printed: either one JSON object a line, or text for the performance page.
"""

import json
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parent / "results"


class Result(NamedTuple):
    """The output of one benchmark, and the hardware that it ran on."""

    machine: str
    output: str

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The objects of an output that is JSON."""
        return [json.loads(line) for line in self.output.splitlines()]


def read(name: str) -> Result:
    """Returns the stored result of a measurement."""
    machine, _, output = (FOLDER / f"{name}.txt").read_text(encoding="utf-8").partition("\n")
    return Result(machine, output.strip())


def write(name: str, result: Result) -> None:
    """Replaces the stored result of a measurement."""
    text = f"{result.machine}\n{result.output.strip()}\n"
    (FOLDER / f"{name}.txt").write_text(text, encoding="utf-8")
