"""DLPack's names for types and devices, and the reader of arrays that have `__dlpack__`."""

from typing import Any

import numpy

from ndcopy import _core
from ndcopy._description import Description, dense_strides, read_only
from ndcopy._devices import HOST, Device, cuda_device, hip_device
from ndcopy._dtypes import FLOAT4_PAIR, DType
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for
from ndcopy._streams import LEGACY_HANDLE, Stream, StreamArgument, borrowed

VERSION = (1, 1)

CPU = 1
_CUDA = 2
_CUDA_PINNED = 3
_ROCM = 10
_ROCM_PINNED = 11
_CUDA_MANAGED = 13
# The device type under which each back end's memory is exported.
DEVICE_TYPES = {"host": CPU, "cuda": _CUDA, "hip": _ROCM}
# The handle of HIP's per-thread stream, for which DLPack has no name on ROCm.
_HIP_PER_THREAD_HANDLE = 2

_NAMES_BY_CODE = {
    0: ("int8", "int16", "int32", "int64"),
    1: ("uint8", "uint16", "uint32", "uint64"),
    2: ("float16", "float32", "float64"),
    4: ("bfloat16",),
    5: ("complex64", "complex128"),
    6: ("bool",),
    7: ("float8_e3m4",),
    8: ("float8_e4m3",),
    9: ("float8_e4m3b11fnuz",),
    10: ("float8_e4m3fn",),
    11: ("float8_e4m3fnuz",),
    12: ("float8_e5m2",),
    13: ("float8_e5m2fnuz",),
    14: ("float8_e8m0fnu",),
}
# DLPack's (code, bits, lanes) for each type.
TYPE_FIELDS: dict[DType, tuple[int, int, int]] = {
    numpy.dtype(name): (code, 8 * numpy.dtype(name).itemsize, 1)
    for code, names in _NAMES_BY_CODE.items()
    for name in names
} | {FLOAT4_PAIR: (17, 4, 2)}
_DTYPES = {fields: dtype for dtype, fields in TYPE_FIELDS.items()}


def device_named(device_type: int, index: int) -> Device:
    if device_type in (CPU, _CUDA_PINNED, _ROCM_PINNED):
        return HOST
    if device_type in (_CUDA, _CUDA_MANAGED):
        return cuda_device(index)
    if device_type == _ROCM:
        return hip_device(index)
    raise error_for(
        ErrorCode.wrong_device,
        f"no back end takes memory of DLPack device type {device_type}; move the array to the host",
    )


def _stream_to_name(device: Device, argument: StreamArgument) -> Stream | None:
    """The stream that the producer must order its work before."""
    if device is HOST:
        return None
    if isinstance(argument, Stream):
        stream = argument if argument._device is device else borrowed(device, 0)
    else:
        stream = borrowed(device, argument or 0)
    is_nameless = device._backend == "hip" and stream._handle == _HIP_PER_THREAD_HANDLE
    return borrowed(device, 0) if is_nameless else stream


def _capsule_of(array: Any, stream: Stream | None) -> object:
    handle = None if stream is None else stream._handle
    if stream is not None and stream._device._backend == "cuda":
        handle = handle or LEGACY_HANDLE  # On ROCm, DLPack calls the default stream 0.
    try:
        try:
            return array.__dlpack__(stream=handle, max_version=VERSION, copy=False)
        except TypeError:  # A producer from before these keywords, which never copies.
            return array.__dlpack__(stream=handle)
    except BufferError as error:
        raise bad_value(f"the {type(array).__name__} cannot be shared: {error}") from error


def read_dlpack(array: Any, argument: StreamArgument, writing: bool) -> Description:
    device = device_named(*array.__dlpack_device__())
    stream = _stream_to_name(device, argument)
    capsule = _capsule_of(array, stream)
    address, type_fields, shape, strides, is_read_only, is_copy = _core.read_capsule(capsule)
    if writing and is_read_only:
        raise read_only(array)
    if writing and is_copy:
        raise bad_value(
            f"the destination, a {type(array).__name__}, exported a copy of itself, so a write "
            "would be lost; use an array that shares its memory"
        )
    dtype = _DTYPES.get(type_fields)
    if dtype is None:
        raise bad_type(
            f"the DLPack type (code, bits, lanes) {type_fields} is unknown; view it as integers"
        )
    strides = dense_strides(shape) if strides is None else strides
    view = _core.view_at(address, dtype, shape, strides, dtype.itemsize, device._native)
    return Description(view, dtype, device, (capsule, array), stream)
