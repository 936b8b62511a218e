"""Draws the plots of the performance page from bench/results. Needs Matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import stored
from matplotlib.figure import Figure

TITLES = {
    "device": "Within the GPU",
    "transfer": "Between the host and the GPU",
    "host": "Within the host",
}
MARKERS = {"PyTorch": "o", "CuPy": "s", "JAX": "^", "NumPy": "D", "cudaMemcpy2D": "x"}
OURS = "#9ec5e8"


def by_row(name: str) -> Figure:
    """A bar for ndcopy and a mark for each peer, on every row."""
    machine, rows = stored.read(name).machine, stored.read(name).rows
    figure, axes = plt.subplots(figsize=(9, 1.2 + 0.2 * len(rows)), layout="constrained")
    axes.barh([r["name"] for r in rows], [r["fraction"] for r in rows], color=OURS, label="ndcopy")
    for colour, (peer, marker) in enumerate(MARKERS.items(), start=1):
        points = [(r["peers"][peer], i) for i, r in enumerate(rows) if peer in r["peers"]]
        if points:
            xs, ys = zip(*points, strict=True)
            axes.scatter(xs, ys, s=18, color=f"C{colour}", marker=marker, label=peer, zorder=3)
    axes.axvline(1, color="black", linewidth=1, label="dense copy")
    figure.suptitle(TITLES[name])
    axes.set_title(machine, fontsize=7)
    axes.set(xlabel="fraction of a dense copy", ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(axis="y", labelsize=8)
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
    return figure


def by_size() -> Figure:
    """Bandwidth over size, for ndcopy and for the driver's own call."""
    rows = [r for r in stored.read("sizes").rows if "layout" in r]
    directions = list(dict.fromkeys(r["direction"] for r in rows))
    figure, panels = plt.subplots(1, len(directions), figsize=(12, 3.4), layout="constrained")
    for axes, direction in zip(panels, directions, strict=True):
        for layout, style in (("dense", "-"), ("pitched", "--")):
            series = [r for r in rows if (r["direction"], r["layout"]) == (direction, layout)]
            sizes = [r["bytes"] for r in series]
            for key, who, colour in (("driver_seconds", "CUDA", "C1"), ("seconds", "ndcopy", "C0")):
                speeds = [r["bytes"] / r[key] / 1e9 for r in series]
                axes.loglog(sizes, speeds, style, color=colour, label=f"{who}, {layout}")
        axes.set(title=direction, xlabel="bytes")
    panels[0].set_ylabel("GB/s")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


def draw_all(plots: Path) -> None:
    """Writes every plot into the folder."""
    figures = {name: by_row(name) for name in TITLES} | {"sizes": by_size()}
    for name, figure in figures.items():
        figure.savefig(plots / f"{name}.png", dpi=90)
