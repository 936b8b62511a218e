"""Defines PyTorch's operators `ndcopy::*`, which make the library's calls when a graph runs.

Like PyTorch's own, an operator on CUDA tensors alone is queued on the current stream. One that
touches host memory returns when it is done, as a graph has no event to wait for.
"""

from collections.abc import Sequence
from typing import Any

import torch

from ndcopy import _core

# Each operator that copies ends with these arguments, whose types are in PyTorch's notation.
OPTIONS: dict[str, tuple[str, Any]] = {
    "scale": ("Tensor?", None),
    "bias": ("Tensor?", None),
    "alpha": ("Scalar", 1),
    "beta": ("Scalar", 0),
    "conjugate": ("bool", False),
    "saturate": ("bool", False),
    "any_order": ("bool", False),
    "skip_negative": ("bool", False),
    "dma_only": ("bool", False),
    "max_sms": ("int", 0),
    "chunk_bytes": ("int", 0),
    "threads": ("int", 0),
}
_OPTIONS_SCHEMA = ", ".join(f"{kind} {name}" for name, (kind, _) in OPTIONS.items())
# A call holds its tensors for a moment after it returns, which Inductor's CUDA graphs forbid.
_TAGS = (torch.Tag.cudagraph_unsafe,)

Tensors = Sequence[torch.Tensor]


def _writing(name: str, arguments: str) -> Any:
    """Registers an operator that returns nothing, and writes its argument `dst`."""
    return torch.library.custom_op(
        f"ndcopy::{name}", mutates_args=["dst"], schema=f"({arguments}) -> ()", tags=_TAGS
    )


def _named(values: Sequence[Any]) -> dict[str, Any]:
    return dict(zip(OPTIONS, values, strict=True))


def _blocks(arrays: Tensors, options: dict[str, Any]) -> bool:
    """A single number on the host is read during the call, so it is no reason to wait."""
    coefficients = (options.get("scale"), options.get("bias"))
    return not all(array.is_cuda for array in arrays) or any(
        each is not None and each.ndim and not each.is_cuda for each in coefficients
    )


@_writing("copy", f"Tensor(a!) dst, Tensor src, {_OPTIONS_SCHEMA}")
def copy(dst: torch.Tensor, src: torch.Tensor, *values: Any) -> None:
    options = _named(values)
    _core.copy(dst, src, None, options, _blocks((dst, src), options))


@_writing("fill", "Tensor(a!) dst, Scalar value")
def fill(dst: torch.Tensor, value: complex) -> None:
    _core.fill(dst, value, None, not dst.is_cuda)


@_writing("copy_batch", f"Tensor(a!)[] dst, Tensor[] src, {_OPTIONS_SCHEMA}")
def copy_batch(dst: Tensors, src: Tensors, *values: Any) -> None:
    options = _named(values)
    pairs = list(zip(dst, src, strict=True))
    _core.copy_batch(pairs, None, options, _blocks((*dst, *src), options))


@_writing(
    "copy_indexed",
    "Tensor(a!)[] dst, Tensor[] src, Tensor? dst_indices, Tensor? src_indices, int axis, "
    + _OPTIONS_SCHEMA,
)
def copy_indexed(
    dst: Tensors, src: Tensors, dst_indices: Any, src_indices: Any, axis: int, *values: Any
) -> None:
    """Several pairs are planned in each call, because a graph may give them other memory."""
    options = _named(values)
    rest = (axis, None, options, _blocks((*dst, *src), options))
    if len(dst) != 1:
        plan = _core.IndexedPlan(list(zip(dst, src, strict=True)), axis, options)
        plan.run(0, len(dst), dst_indices, src_indices, None, rest[-1])
    elif dst_indices is None:
        _core.gather(dst[0], src[0], src_indices, *rest)
    elif src_indices is None:
        _core.scatter(dst[0], src[0], dst_indices, *rest)
    else:
        _core.copy_indexed(dst[0], src[0], dst_indices, src_indices, *rest)


def _allocate(
    src: torch.Tensor, device: torch.device, dtype: torch.dtype, column_major: bool, pinned: bool
) -> torch.Tensor:
    shape = src.shape[::-1] if column_major else src.shape
    result = torch.empty(shape, dtype=dtype, device=device, pin_memory=pinned)
    return (
        result.permute(*reversed(range(src.ndim))).detach() if column_major and src.ndim else result
    )


def allocate_and_copy(
    src: torch.Tensor, device: torch.device, dtype: torch.dtype, column_major: bool, pinned: bool
) -> torch.Tensor:
    result = _allocate(src, device, dtype, column_major, pinned)
    _core.copy(result, src, None, {}, _blocks((result, src), {}))
    return result


to = torch.library.custom_op("ndcopy::to", allocate_and_copy, mutates_args=(), tags=_TAGS)


@to.register_fake
def _to_without_data(
    src: torch.Tensor, device: torch.device, dtype: torch.dtype, column_major: bool, _pinned: bool
) -> torch.Tensor:
    return _allocate(src, device, dtype, column_major, False)


def _remember_source(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    ctx.device, ctx.dtype = inputs[0].device, inputs[0].dtype


def _gradient_of_to(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    if gradient.is_complex() and not ctx.dtype.is_complex:
        gradient = gradient.real
    return to(gradient, ctx.device, ctx.dtype, False, False), None, None, None, None


to.register_autograd(_gradient_of_to, setup_context=_remember_source)
