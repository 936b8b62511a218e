"""Times ordinary calls from Python beside the NumPy or PyTorch call that each would replace.

Needs the installed package. The rows with a GPU run if PyTorch has one. The two calls of a row take
turns on the same arrays, in bursts that end with a wait for the device, and the median burst
counts. Host copies use one thread, as NumPy's do. Prints a Markdown table.
"""

import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy

import ndcopy

TURNS = 15
# A burst has as many calls as fit into this time, so that the wait at its end hardly counts.
BURST_SECONDS = 2e-3


class Row(NamedTuple):
    name: str
    call: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]


def host_rows() -> Iterator[Row]:
    for side, size in (16, "1 KiB"), (128, "64 KiB"), (2048, "16 MiB"):
        yield from host_rows_of(side, size)
    pieces = list(numpy.ones((1000, 2, 256), "f4")[:, 0])
    whole = numpy.zeros(1000 * 256, "f4")
    pairs = list(zip(whole.reshape(1000, 256), pieces, strict=True))
    yield Row(
        "`copy_batch`, 1,000 of 1 KiB",
        lambda: ndcopy.copy_batch(pairs),
        "`concatenate`",
        lambda: numpy.concatenate(pieces, out=whole),
    )


def host_rows_of(side: int, size: str) -> Iterator[Row]:
    dst, src = numpy.ones((2, side, side), "f4")
    transposed, rows = src.T, numpy.random.default_rng(0).permutation(side)
    yield Row(
        f"`copy`, {size}", lambda: ndcopy.copy(dst, src), "`copyto`", lambda: numpy.copyto(dst, src)
    )
    yield Row(
        f"`copy`, {size} transposed",
        lambda: ndcopy.copy(dst, transposed),
        "`copyto`",
        lambda: numpy.copyto(dst, transposed),
    )
    yield Row(f"`fill`, {size}", lambda: ndcopy.fill(dst, 3), "`fill`", lambda: dst.fill(3))
    yield Row(
        f"`gather` of rows, {size}",
        lambda: ndcopy.gather(dst, src, rows),
        "`take`",
        lambda: numpy.take(src, rows, 0, out=dst),
    )


def gpu_rows(torch: Any) -> Iterator[Row]:  # noqa: ANN401
    for side, size in (16, "1 KiB"), (512, "1 MiB"):
        yield from gpu_rows_of(torch, side, size)
    targets, pieces = ([torch.ones(4096, device="cuda") for _ in range(300)] for _ in range(2))
    pairs = list(zip(targets, pieces, strict=True))
    yield Row(
        "`copy_batch_async`, 300 of 16 KiB",
        lambda: ndcopy.copy_batch_async(pairs),
        "`_foreach_copy_`",
        lambda: torch._foreach_copy_(targets, pieces),
    )


def gpu_rows_of(torch: Any, side: int, size: str) -> Iterator[Row]:  # noqa: ANN401
    dst, src = torch.ones(2, side, side, device="cuda")
    rows, pageable = torch.randperm(side, device="cuda"), src.cpu()

    def copy_from(source: object, what: str) -> Row:
        return Row(
            f"`copy_async`, {size}{what}",
            lambda: ndcopy.copy_async(dst, source),
            "`copy_`",
            lambda: dst.copy_(source, True),
        )

    yield copy_from(src, "")
    yield copy_from(src.half().T, " transposed and widened")
    yield copy_from(pageable.pin_memory(), " from pinned memory")
    yield Row(
        f"`copy`, {size} from pageable memory",
        lambda: ndcopy.copy(dst, pageable),
        "`copy_`",
        lambda: dst.copy_(pageable),
    )
    yield Row(
        f"`fill_async`, {size}", lambda: ndcopy.fill_async(dst, 3), "`fill_`", lambda: dst.fill_(3)
    )
    yield Row(
        f"`gather_async` of rows, {size}",
        lambda: ndcopy.gather_async(dst, src, rows),
        "`index_select`",
        lambda: torch.index_select(src, 0, rows, out=dst),
    )
    yield Row(
        f"`to` and `from_dlpack`, {size} transposed",
        lambda: torch.from_dlpack(ndcopy.to(src.T, "cuda:0")),
        "`contiguous` and a wait",
        lambda: (src.T.contiguous(), torch.cuda.synchronize()),
    )


def seconds_per_call(call: Callable[[], object], count: int, wait: Callable[[], object]) -> float:
    start = time.perf_counter()
    for _ in range(count):
        call()
    wait()
    return (time.perf_counter() - start) / count


def print_table(title: str, rows: Iterator[Row], wait: Callable[[], object]) -> None:
    print(f"\n| {title} | µs | instead of | µs | ratio |\n|---|---|---|---|---|")
    for row in rows:
        calls = row.call, row.peer
        # The first calls load kernels and fill caches, so the later ones set the length of a burst.
        slowest = [max(seconds_per_call(call, 3, wait) for call in calls) for _ in range(2)][-1]
        count = max(1, round(BURST_SECONDS / slowest))
        turns = [[seconds_per_call(call, count, wait) for call in calls] for _ in range(TURNS)]
        ours, theirs = (1e6 * statistics.median(times) for times in zip(*turns, strict=True))
        print(f"| {row.name} | {ours:.1f} | {row.peer_name} | {theirs:.1f} | {ours / theirs:.2f} |")


def main() -> None:
    ndcopy.set_threads(1)
    print_table("NumPy arrays", host_rows(), lambda: None)
    ndcopy.set_threads(0)
    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    if torch and torch.cuda.is_available():
        print_table("PyTorch tensors", gpu_rows(torch), torch.cuda.synchronize)
    else:
        print("\nNot timing the rows that need PyTorch and a GPU.")


if __name__ == "__main__":
    main()
