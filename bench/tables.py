"""Reads the project's speed tables for the peers."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Side:
    """One side of a copy. Strides and the offset are in elements."""

    space: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    @property
    def length(self) -> int:
        """Elements in a buffer that is just long enough."""
        reach = sum((n - 1) * max(s, 0) for n, s in zip(self.shape, self.strides, strict=True))
        return self.offset + reach + 1

    @property
    def order(self) -> list[int]:
        """The axes, slowest first."""
        return sorted(range(len(self.shape)), key=lambda k: -abs(self.strides[k]))

    @property
    def is_dense(self) -> bool:
        """Whether the elements fill the buffer, in any order of axes."""
        step = 1
        for k in reversed(self.order):
            if self.shape[k] > 1 and self.strides[k] != step:
                return False
            step *= self.shape[k]
        return self.offset == 0


@dataclass(frozen=True)
class Row:
    """One copy."""

    name: str
    conjugate: bool
    dst: Side
    src: Side


def _numbers(cell: str) -> tuple[int, ...]:
    return tuple(int(word) for word in cell.split(","))


def _side(cells: dict[str, str], prefix: str) -> Side:
    return Side(
        cells[f"{prefix}_space"],
        cells[f"{prefix}_dtype"],
        _numbers(cells["shape"]),
        _numbers(cells[f"{prefix}_strides"]),
        int(cells.get(f"{prefix}_offset") or 0),
    )


def read_rows(path: Path) -> Iterator[Row]:
    """The rows of a plain tab-separated table whose spaces are all stated."""
    with path.open(newline="") as file:
        for cells in csv.DictReader(file, delimiter="\t"):
            conjugate = cells.get("op") == "conj"
            yield Row(cells["name"], conjugate, _side(cells, "dst"), _side(cells, "src"))
