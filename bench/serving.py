"""Times the copies of a serving step: a paged cache, block scales, and a batch of images.

Needs the installed package, and PyTorch. Each row takes turns with its ceiling, which is a dense
copy over the same memories that reads and writes as many bytes. Prints a Markdown table. Without a
GPU it runs on the host, on smaller arrays.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy
import torch

import ndcopy

HAS_GPU = torch.cuda.is_available()
DEVICE = "cuda" if HAS_GPU else "cpu"
TURNS = 9
CALLS_PER_WAIT = 5
LAYERS = 28 if HAS_GPU else 2
SWAPPED_BLOCKS = 64
E4M3 = torch.float8_e4m3fn


class Row(NamedTuple):
    name: str
    call: Callable[[], object]
    ceiling: Callable[[], object]
    peer: Callable[[], object] | None = None


def dense_copy(nbytes: int, to_host: bool = False, from_host: bool = False) -> Callable[[], object]:
    dst, src = (
        torch.zeros(nbytes, dtype=torch.uint8, pin_memory=HAS_GPU)
        if is_host
        else torch.zeros(nbytes, dtype=torch.uint8, device=DEVICE)
        for is_host in (to_host, from_host)
    )
    return lambda: dst.copy_(src, non_blocking=True)


def paged_rows(
    name: str, shape: tuple[int, ...], dtype: torch.dtype, order: tuple[int, ...]
) -> Iterator[Row]:
    """`order` gives the axes of a block on the device in terms of those on the host."""
    places = 2 * SWAPPED_BLOCKS
    pool = torch.zeros(places, LAYERS, *shape, dtype=dtype, pin_memory=HAS_GPU)
    stored = [pool[:, k].permute(0, *(1 + axis for axis in order)) for k in range(LAYERS)]
    caches = [torch.zeros(each.shape, dtype=dtype, device=DEVICE) for each in stored]
    random = numpy.random.default_rng(0)
    slots, blocks = (random.permutation(places)[:SWAPPED_BLOCKS] for _ in range(2))
    out = ndcopy.IndexedPlan(zip(stored, caches, strict=True))
    back = ndcopy.IndexedPlan(zip(caches, stored, strict=True))
    nbytes = pool.nbytes // 2
    yield Row(
        f"swap out, {name}", lambda: out.run_async(slots, blocks), dense_copy(nbytes, to_host=True)
    )
    yield Row(
        f"swap in, {name}",
        lambda: back.run_async(blocks, slots),
        dense_copy(nbytes, from_host=True),
    )


def scaled_row(
    name: str,
    dst: torch.Tensor,
    src: torch.Tensor,
    scale: torch.Tensor,
    bias: torch.Tensor | None = None,
) -> Row:
    def eager() -> None:
        product = src.float() * scale
        dst.copy_(product if bias is None else product + bias)

    return Row(
        name,
        lambda: ndcopy.copy_async(dst, src, scale=scale, bias=bias),
        dense_copy((dst.nbytes + src.nbytes) // 2),
        torch.compile(eager, dynamic=False) if HAS_GPU else eager,
    )


def all_rows() -> Iterator[Row]:
    for dtype, name in (torch.bfloat16, "bf16"), (E4M3, "fp8"):
        yield from paged_rows(name, (2, 16, 8, 128), dtype, (0, 1, 2, 3))
        yield from paged_rows(f"{name}, head-major", (2, 16, 8, 128), dtype, (0, 2, 1, 3))
    yield from paged_rows("rows of 576 B", (64, 576), E4M3, (0, 1))
    tiles = 96 if HAS_GPU else 8
    wide = torch.randn(tiles, 128, tiles, 128, device=DEVICE).bfloat16()
    narrow = wide.to(E4M3)
    scale = torch.rand(tiles, 1, tiles, 1, device=DEVICE) + 0.5
    for suffix, axes in ("", (0, 1, 2, 3)), (", transposed", (2, 3, 0, 1)):
        yield scaled_row(f"bf16 to fp8{suffix}", narrow, wide.permute(axes), scale)
        yield scaled_row(f"fp8 to bf16{suffix}", wide, narrow.permute(axes), scale)
    images = torch.randint(
        256, (256 if HAS_GPU else 16, 224, 224, 3), dtype=torch.uint8, device=DEVICE
    )
    planar = images.permute(0, 3, 1, 2)
    batch = torch.empty(planar.shape, dtype=torch.bfloat16, device=DEVICE)
    yield scaled_row("images to planar bf16", batch, planar, *torch.rand(2, 3, 1, 1, device=DEVICE))


def seconds_of(call: Callable[[], object]) -> float:
    """The first call keeps the device busy while the timed ones are queued."""
    if not HAS_GPU:
        begun = time.perf_counter()
        call()
        return time.perf_counter() - begun
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    call()
    start.record()
    for _ in range(CALLS_PER_WAIT):
        call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1e3 / CALLS_PER_WAIT


def main() -> None:
    print("| copy | µs | fraction | compiled PyTorch |\n|---|---|---|---|")
    for row in all_rows():
        calls = [row.call, row.ceiling, *([row.peer] if row.peer else [])]
        turns = [[seconds_of(call) for call in calls] for _ in range(1 + TURNS)][1:]
        ours, ceiling, *peer = (statistics.median(times) for times in zip(*turns, strict=True))
        theirs = f"{ceiling / peer[0]:.2f}" if peer else ""
        print(f"| {row.name} | {ours * 1e6:.0f} | {ceiling / ours:.2f} | {theirs} |", flush=True)


if __name__ == "__main__":
    main()
