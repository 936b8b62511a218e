"""Each peer's own way to do a row's copy.

A builder returns a call that blocks until the data has landed, or None where the peer has no such
type or place. Each gets its buffers ready-made and writes into the given destination, except JAX,
which cannot.
"""

import importlib.util
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy
import torch
from tables import Row, Side

HAS_GPU = torch.cuda.is_available()
if HAS_GPU:
    import cupy
    import jax

Call = Callable[[], object]

TORCH_TYPES = {
    "u8": torch.uint8,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "c64": torch.complex64,
    "c128": torch.complex128,
}
NUMPY_TYPES = {"u8": "u1", "f16": "f2", "f32": "f4", "f64": "f8", "c64": "c8", "c128": "c16"}


@dataclass(frozen=True)
class Queued:
    """Several calls and one wait, for a peer whose wait costs as much as the copy."""

    start: Call
    wait: Callable[[object], object]
    calls: int = 20

    def __call__(self) -> None:
        for _ in range(self.calls):
            result = self.start()
        self.wait(result)


def allocate(side: Side) -> torch.Tensor:
    """A flat buffer of ordinary values. Pageable memory is NumPy's, which asks for huge pages."""
    dtype = TORCH_TYPES[side.dtype]
    if side.space == "host":
        flat = torch.from_numpy(numpy.empty(side.length * dtype.itemsize, "u1")).view(dtype)
    elif side.space == "pinned":
        flat = torch.empty(side.length, dtype=dtype, pin_memory=True)
    else:
        flat = torch.empty(side.length, dtype=dtype, device="cuda")
    fastest = "cuda" if HAS_GPU else "cpu"
    noise = torch.randint(1, 100, (side.length,), dtype=torch.uint8, device=fastest)
    return flat.copy_(noise.to(dtype))


def _finished(call: Call, row: Row) -> Call:
    if "device" not in (row.dst.space, row.src.space):
        return call
    return lambda: (call(), torch.cuda.synchronize())


def pytorch(row: Row, dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """`Tensor.copy_`. PyTorch has no negative strides, so a flip is a step of its own."""
    flipped = [k for k, stride in enumerate(row.src.strides) if stride < 0]
    lowest = row.src.offset + sum((row.src.shape[k] - 1) * row.src.strides[k] for k in flipped)
    source = src.as_strided(row.src.shape, [abs(s) for s in row.src.strides], lowest)
    source = source.conj() if row.conjugate else source
    target = dst.as_strided(row.dst.shape, row.dst.strides, row.dst.offset)
    return _finished(lambda: target.copy_(source.flip(flipped) if flipped else source), row)


def _array(side: Side, flat: torch.Tensor) -> Any:  # noqa: ANN401
    """A NumPy or CuPy view, where bfloat16 is only so many bits."""
    dtype = numpy.dtype(NUMPY_TYPES.get(side.dtype, "u2"))
    strides = tuple(s * dtype.itemsize for s in side.strides)
    raw = flat.view(torch.uint8)
    if side.space != "device":
        return numpy.ndarray(side.shape, dtype, raw.numpy(), side.offset * dtype.itemsize, strides)
    first = cupy.from_dlpack(raw).data + side.offset * dtype.itemsize
    return cupy.ndarray(side.shape, dtype, first, strides)


def _converts_bfloat16(row: Row) -> bool:
    return (row.dst.dtype == "bf16") != (row.src.dtype == "bf16")


def _assign(module: Any, row: Row, target: Any, source: Any) -> None:  # noqa: ANN401
    if row.conjugate:
        module.conjugate(source, out=target)
    else:
        module.copyto(target, source, casting="unsafe")


def numpy_copy(row: Row, dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """`numpy.copyto`, within the host."""
    if "device" in (row.dst.space, row.src.space) or _converts_bfloat16(row):
        return None
    target, source = _array(row.dst, dst), _array(row.src, src)
    return lambda: _assign(numpy, row, target, source)


def cupy_copy(row: Row, dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """`cupy.copyto`. A transfer goes in the host's order, through a dense device array."""
    if "device" not in (row.dst.space, row.src.space) or _converts_bfloat16(row):
        return None
    if row.dst.space == row.src.space:
        target, source = _array(row.dst, dst), _array(row.src, src)
        return _finished(lambda: _assign(cupy, row, target, source), row)

    host = row.src if row.dst.space == "device" else row.dst
    target = _array(row.dst, dst).transpose(host.order)
    source = _array(row.src, src).transpose(host.order)
    wire = cupy.empty(target.shape, NUMPY_TYPES.get(host.dtype, "u2"))

    def upload() -> None:
        wire.set(numpy.ascontiguousarray(source))
        _assign(cupy, row, target, wire)

    def download() -> None:
        _assign(cupy, row, wire, source)
        if target.flags.c_contiguous:
            wire.get(out=target)
        else:
            target[...] = wire.get()

    return _finished(upload if host is row.src else download, row)


def jax_copy(row: Row, _dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """A compiled transposition and conversion, for dense arrays on the device."""
    if {row.dst.space, row.src.space} != {"device"} or not (row.dst.is_dense and row.src.is_dense):
        return None
    source = jax.dlpack.from_dlpack(src.view([row.src.shape[k] for k in row.src.order])).copy()
    axes = [row.src.order.index(k) for k in row.dst.order]
    dtype = NUMPY_TYPES.get(row.dst.dtype, "bfloat16")

    @jax.jit
    def rearranged(array: jax.Array) -> jax.Array:
        turned = array.transpose(axes).astype(dtype)
        return turned.conj() if row.conjugate else turned.copy()

    return Queued(lambda: rearranged(source), jax.block_until_ready)


def memcpy_2d(row: Row, dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """`cudaMemcpy2DAsync` over the longest axis, in a loop over the others."""
    spaces = (row.dst.space, row.src.space)
    if "device" not in spaces or row.conjugate or row.dst.dtype != row.src.dtype:
        return None
    size = dst.element_size()
    axes = [
        (row.dst.shape[k], row.dst.strides[k] * size, row.src.strides[k] * size)
        for k in reversed(row.dst.order)
        if row.dst.shape[k] > 1
    ]
    width = size
    while axes and axes[0][1] == axes[0][2] == width:
        width *= axes.pop(0)[0]
    pitched = [axis for axis in axes if min(axis[1:]) >= width]
    height, dst_pitch, src_pitch = max(pitched, default=(1, width, width))
    if pitched:
        axes.remove((height, dst_pitch, src_pitch))
    # Nobody writes such a loop for rows of one element, or for more calls than this.
    if width == size or numpy.prod([axis[0] for axis in axes]) > 4096:  # noqa: PLR2004
        return None
    starts = [
        (
            dst.data_ptr() + row.dst.offset * size + sum(step[0] for step in steps),
            src.data_ptr() + row.src.offset * size + sum(step[1] for step in steps),
        )
        for steps in itertools.product(*([(i * d, i * s) for i in range(n)] for n, d, s in axes))
    ]
    runtime = cupy.cuda.runtime

    def loop() -> None:
        for to, source in starts:
            if height == 1:
                runtime.memcpyAsync(to, source, width, runtime.memcpyDefault, 0)
            else:
                runtime.memcpy2DAsync(
                    to, dst_pitch, source, src_pitch, width, height, runtime.memcpyDefault, 0
                )

    return _finished(loop, row)


def ndcopy_copy(row: Row, dst: torch.Tensor, src: torch.Tensor) -> Call | None:
    """ndcopy's own Python package, if it is installed."""
    if importlib.util.find_spec("ndcopy") is None or _converts_bfloat16(row):
        return None
    copy = importlib.import_module("ndcopy").copy
    target, source = _array(row.dst, dst), _array(row.src, src)
    return lambda: copy(target, source, conjugate=row.conjugate)


PEERS: dict[str, Callable[[Row, torch.Tensor, torch.Tensor], Call | None]] = {
    "PyTorch": pytorch,
    "CuPy": cupy_copy,
    "JAX": jax_copy,
    "NumPy": numpy_copy,
    "cudaMemcpy2D": memcpy_2d,
}
