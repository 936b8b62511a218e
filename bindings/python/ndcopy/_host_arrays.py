"""Reads NumPy arrays and objects with the buffer protocol."""

from typing import Any

import numpy
from numpy.typing import NDArray

from ndcopy import _core
from ndcopy._devices import HOST
from ndcopy._dtypes import NUMBERS, element_of, has_gaps
from ndcopy._errors import bad_type, bad_value
from ndcopy._operand import Operand, read_only
from ndcopy._streams import Given


def _may_hide_fields(array: NDArray[Any]) -> bool:
    """Whether the gaps in the array's records may be the fields that `a[["x", "z"]]` leaves out."""
    dtype = array.dtype
    if dtype.fields is None or not has_gaps(dtype):
        return False
    base = array.base
    if base is None or (isinstance(base, numpy.ndarray) and base.dtype == dtype):
        return False
    if isinstance(base, numpy.ndarray) and base.dtype.itemsize == dtype.itemsize:
        return True
    padded_as_in_c = numpy.dtype([(name, dtype[name]) for name in dtype.names or ()], align=True)
    return not dtype.isalignedstruct or dtype != padded_as_in_c


def read_numpy(array: NDArray[Any], _stream: Given, writing: bool) -> Operand:
    dtype = array.dtype
    element = element_of(dtype)
    if writing and not array.flags.writeable:
        raise read_only(array)
    if writing and dtype not in NUMBERS and _may_hide_fields(array):
        raise bad_value(
            f"the destination's type {dtype} leaves out bytes that may be other fields; copy each "
            f"field, or view both sides as 'V{dtype.itemsize}' to move whole records"
        )
    return Operand(_core.view_of(array, element), dtype, array.shape, HOST, array)


def read_buffer(array: Any, stream: Given, writing: bool) -> Operand:
    """The last resort, so it refuses whatever is no array at all."""
    try:
        memory = memoryview(array)
    except TypeError:
        raise bad_type(
            f"a {type(array).__name__} has none of DLPack, the CUDA array interface and the buffer "
            "protocol; pass an array, or use `fill` for a number"
        ) from None
    if writing and memory.readonly:
        raise read_only(array)
    try:
        viewed = numpy.asarray(memory)
    except (BufferError, RuntimeError, ValueError) as error:
        raise bad_type(
            f"NumPy cannot view a buffer of format {memory.format!r}; cast it to bytes"
        ) from error
    return read_numpy(viewed, stream, writing)


def read_scalar(scalar: Any, stream: Given, writing: bool) -> Operand:
    if writing:
        raise read_only(scalar)
    return read_numpy(numpy.asarray(scalar), stream, writing)
