"""Reads the arrays of PyTorch, CuPy and JAX, none of which is imported until the user has.

The protocols do not tell enough here: PyTorch's hide the lazy negation and the current stream,
CuPy's DLPack has garbled negative strides, and JAX's does not say that its arrays are immutable.
"""

import sys
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, TypeAlias

from numpy import ndarray

from ndcopy import _core
from ndcopy._devices import HOST, Device, cuda_device
from ndcopy._dlpack import read_dlpack
from ndcopy._dtypes import NUMBERS, DType, as_dtype, element_of
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for
from ndcopy._operand import Operand, Reader
from ndcopy._streams import HOST_STREAM, Given, Stream, borrowed

# By the exact types of dst and src: does their commonest copy, or returns False untouched.
SHORT_WAYS: dict[tuple[type, type], Callable[[Any, Any], bool]] = {}
# The same between a framework's array and NumPy's; the last argument says whether that is src.
Transfer: TypeAlias = Callable[[Any, Any, bool], bool]


def _torch_streams(torch: Any) -> Callable[[int], int]:
    """Gives a device's current stream. The public call takes microseconds to build an object."""
    raw: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return raw or (lambda index: torch.cuda.current_stream(index).cuda_stream)


def _cupy_stream(cupy: Any, device: Device) -> Stream:
    return borrowed(device, cupy.cuda.get_current_stream(device._index).ptr)


def current_streams(device: Device) -> tuple[Stream, ...]:
    """Where the work on an array that any framework may have imported is being queued."""
    streams = []
    if device._backend == "cuda":
        if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
            streams.append(borrowed(device, _torch_streams(torch)(device._index)))
        if cupy := sys.modules.get("cupy"):
            streams.append(_cupy_stream(cupy, device))
    return tuple(streams) or (borrowed(device, 0),)


@cache
def _torch_type(torch_dtype: Any) -> tuple[DType, _core.Element, int, bool]:
    dtype = as_dtype(torch_dtype)
    return dtype, element_of(dtype), dtype.itemsize, dtype.kind == "c"


def _torch_reader(torch: Any) -> Reader:
    """Looks up what it can once, since each microsecond here is 1.5 MB of a copy on an H100."""
    current_stream = _torch_streams(torch)
    # So that autograd notices if it had saved the old values.
    on_write = torch.autograd.graph.increment_version

    def read(tensor: Any, _given: Given, writing: bool) -> Operand:
        if writing and tensor.requires_grad:
            raise bad_value(
                "the destination requires grad, and autograd cannot follow this copy; pass "
                "`tensor.detach()`"
            )
        current: tuple[Stream, ...]
        if tensor.is_cuda:
            index = tensor.get_device()
            device = cuda_device(index)
            current = (borrowed(device, current_stream(index)),)
        elif tensor.is_cpu:
            device, current = HOST, ()
        else:
            raise error_for(
                ErrorCode.wrong_device,
                f"no back end takes a tensor on {tensor.device}; move it to the CPU or to CUDA",
            )
        try:
            address, shape, strides = tensor.data_ptr(), tensor.shape, tensor.stride()
        except RuntimeError as error:
            raise bad_type(
                "the tensor is sparse or nested, or has no memory of its own; pass a plain one"
            ) from error
        dtype, element, size, is_complex = _torch_type(tensor.dtype)
        view = _core.view_at(address, element, shape, strides, size, device._native)
        if is_complex and tensor.is_conj():
            view = view.conjugated()
        if tensor.is_neg():
            view = view.negated()
        return Operand(view, dtype, shape, device, tensor, current, on_write if writing else None)

    return read


def _torch_short_way(torch: Any) -> Callable[[Any, Any], bool]:
    """For plain real tensors of one shape, type and device."""
    current_stream = _torch_streams(torch)
    on_write = torch.autograd.graph.increment_version

    def copy(dst: Any, src: Any) -> bool:
        dtype, device = dst.dtype, dst.device
        if src.dtype is not dtype or src.device != device or dtype.is_complex:
            return False
        if dst.requires_grad or dst.is_neg() or src.is_neg():
            return False
        try:
            shape = dst.shape
            if src.shape != shape:
                return False
            places = dst.data_ptr(), dst.stride(), src.data_ptr(), src.stride()
        except RuntimeError:
            return False
        if dst.is_cuda:
            stream = borrowed(cuda_device(index := device.index), current_stream(index))
        elif dst.is_cpu:
            stream = HOST_STREAM
        else:
            return False
        _, element, size, _ = _torch_type(dtype)
        _core.copy_at(*places, size, shape, element, stream._native)
        on_write(dst)
        return True

    return copy


def _torch_transfer(torch: Any) -> Transfer:
    """For a plain real CUDA tensor with the array's shape and type."""
    current_stream = _torch_streams(torch)
    on_write = torch.autograd.graph.increment_version

    def transfer(tensor: Any, array: Any, upload: bool) -> bool:
        if not tensor.is_cuda or tensor.is_neg() or (upload and tensor.requires_grad):
            return False
        try:
            if tensor.shape != array.shape:
                return False
            place = tensor.data_ptr(), tensor.stride()
        except RuntimeError:
            return False
        dtype, element, size, is_complex = _torch_type(tensor.dtype)
        if is_complex or array.dtype is not dtype:
            return False
        stream = borrowed(cuda_device(index := tensor.get_device()), current_stream(index))
        done = _core.transfer_at(array, upload, *place, size, element, stream._native)
        if upload:
            on_write(tensor)
        return done

    return transfer


def _read_cupy(array: Any, _given: Given, _writing: bool) -> Operand:
    device = cuda_device(array.device.id)
    dtype, shape = array.dtype, array.shape
    view = _core.view_at(array.data.ptr, element_of(dtype), shape, array.strides, 1, device._native)
    current = (_cupy_stream(sys.modules["cupy"], device),)
    return Operand(view, dtype, shape, device, array, current)


def _cupy_short_way(dst: Any, src: Any) -> bool:
    """For arrays of numbers with one shape, type and device."""
    dtype, shape, index = dst.dtype, dst.shape, dst.device.id
    element = NUMBERS.get(dtype)
    if element is None or src.dtype is not dtype or src.shape != shape or src.device.id != index:
        return False
    stream = _cupy_stream(sys.modules["cupy"], cuda_device(index))._native
    _core.copy_at(dst.data.ptr, dst.strides, src.data.ptr, src.strides, 1, shape, element, stream)
    return True


def _cupy_transfer(on_gpu: Any, array: Any, upload: bool) -> bool:
    """For arrays of numbers with one shape and type."""
    dtype = on_gpu.dtype
    element = NUMBERS.get(dtype)
    if element is None or array.dtype is not dtype or array.shape != on_gpu.shape:
        return False
    stream = _cupy_stream(sys.modules["cupy"], cuda_device(on_gpu.device.id))._native
    return _core.transfer_at(array, upload, on_gpu.data.ptr, on_gpu.strides, 1, element, stream)


def _add_short_ways(kind: type, within: Callable[[Any, Any], bool], transfer: Transfer) -> None:
    SHORT_WAYS[kind, kind] = within
    SHORT_WAYS[kind, ndarray] = lambda dst, src: transfer(dst, src, True)
    SHORT_WAYS[ndarray, kind] = lambda dst, src: transfer(src, dst, False)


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


def _is_instance(array: object, package: str, name: str) -> bool:
    return isinstance(array, getattr(sys.modules.get(package), name, ()))


def ordering_key(array: object, device: Device) -> Hashable:
    """Arrays with equal keys bring the same streams to a copy, whenever that is made."""
    if _is_instance(array, "torch", "Tensor") or _is_instance(array, "cupy", "ndarray"):
        return type(array), device
    return id(array)


def version_key(tensor: object) -> Hashable:
    """A tensor's views share its count of writes."""
    base = getattr(tensor, "_base", None)
    return id(tensor if base is None else base)


def framework_reader(array: object) -> Reader | None:
    if _is_instance(array, "torch", "Tensor"):
        torch = sys.modules["torch"]
        _add_short_ways(type(array), _torch_short_way(torch), _torch_transfer(torch))
        return _torch_reader(torch)
    if _is_instance(array, "cupy", "ndarray"):
        _add_short_ways(type(array), _cupy_short_way, _cupy_transfer)
        return _read_cupy
    return _read_jax if _is_instance(array, "jax", "Array") else None
