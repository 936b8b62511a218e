"""Reads the arrays of PyTorch, CuPy and JAX, none of which is imported until the user has.

The protocols do not tell enough here: PyTorch's hide the lazy negation and the current stream,
CuPy's DLPack has garbled negative strides, and JAX's does not say that its arrays are immutable.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from ndcopy import _core
from ndcopy._devices import HOST, Device, cuda_device
from ndcopy._dlpack import read_dlpack
from ndcopy._dtypes import DType, as_dtype, element_of
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for
from ndcopy._operand import Operand, Reader
from ndcopy._streams import Given, Stream, borrowed


def _torch_stream(torch: Any, device: Device) -> Stream:
    # The public call builds a stream object, which takes several microseconds.
    raw: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    index = device._index
    return borrowed(device, raw(index) if raw else torch.cuda.current_stream(index).cuda_stream)


def _cupy_stream(cupy: Any, device: Device) -> Stream:
    return borrowed(device, cupy.cuda.get_current_stream(device._index).ptr)


def current_streams(device: Device) -> tuple[Stream, ...]:
    """Where the work on an array that any framework may have imported is being queued."""
    streams = []
    if device._backend == "cuda":
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            streams.append(_torch_stream(torch, device))
        if cupy := sys.modules.get("cupy"):
            streams.append(_cupy_stream(cupy, device))
    return tuple(streams) or (borrowed(device, 0),)


@cache
def _torch_type(torch_dtype: Any) -> tuple[DType, _core.Element]:
    dtype = as_dtype(torch_dtype)
    return dtype, element_of(dtype)


def _torch_device(tensor: Any) -> Device:
    if tensor.is_cuda:
        return cuda_device(tensor.get_device())
    if tensor.is_cpu:
        return HOST
    raise error_for(
        ErrorCode.wrong_device,
        f"no back end takes a tensor on {tensor.device}; move it to the CPU or a CUDA device",
    )


def _read_torch(tensor: Any, given: Given, writing: bool) -> Operand:
    torch = sys.modules["torch"]
    if tensor.layout is not torch.strided or tensor.is_nested:
        raise bad_type("a sparse or nested tensor has no strides; make it dense first")
    if writing and tensor.requires_grad:
        raise bad_value(
            "the destination requires grad, and autograd cannot follow this copy; pass "
            "`tensor.detach()`"
        )
    device = _torch_device(tensor)
    dtype, element = _torch_type(tensor.dtype)
    shape = tensor.shape
    try:
        address = tensor.data_ptr()
    except RuntimeError as error:
        raise bad_type(f"the tensor has no memory of its own: {error}") from error
    view = _core.view_at(address, element, shape, tensor.stride(), dtype.itemsize, device._native)
    if tensor.is_conj():
        view = view.conjugated()
    if tensor.is_neg():
        view = view.negated()
    current = () if device is HOST or given is not None else (_torch_stream(torch, device),)
    operand = Operand(view, dtype, shape, device, tensor, current)
    if writing:
        # So that autograd notices if it had saved the old values.
        operand.on_write = torch.autograd.graph.increment_version
    return operand


def _read_cupy(array: Any, given: Given, _writing: bool) -> Operand:
    device = cuda_device(array.device.id)
    dtype, shape = array.dtype, array.shape
    view = _core.view_at(array.data.ptr, element_of(dtype), shape, array.strides, 1, device._native)
    current = () if given is not None else (_cupy_stream(sys.modules["cupy"], device),)
    return Operand(view, dtype, shape, device, array, current)


def _read_jax(array: Any, given: Given, writing: bool) -> Operand:
    if writing:
        raise bad_value(
            "the destination is a JAX array, which is read-only; use "
            "`jax.dlpack.from_dlpack(ndcopy.to(source, device))`"
        )
    if isinstance(array, sys.modules["jax"].core.Tracer):
        raise bad_type("a traced JAX array has no memory; copy it outside of `jit`")
    if len(array.devices()) != 1:
        raise bad_value("the JAX array is on several devices; copy each of its shards")
    return read_dlpack(array, given, writing)


def framework_reader(array: object) -> Reader | None:
    for package, name, reader in (
        ("torch", "Tensor", _read_torch),
        ("cupy", "ndarray", _read_cupy),
        ("jax", "Array", _read_jax),
    ):
        if isinstance(array, getattr(sys.modules.get(package), name, ())):
            return reader
    return None
