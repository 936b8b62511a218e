"""Element types. NumPy's dtypes, with those of ml_dtypes, name the types of every framework."""

from functools import lru_cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy

from ndcopy import _core
from ndcopy._errors import ErrorCode, bad_type, error_for

DType: TypeAlias = numpy.dtype[Any]

_NUMBER_NAMES: dict[Any, str] = {
    numpy.bool_: "bool",
    numpy.int8: "i8",
    numpy.uint8: "u8",
    numpy.int16: "i16",
    numpy.uint16: "u16",
    numpy.int32: "i32",
    numpy.uint32: "u32",
    numpy.int64: "i64",
    numpy.uint64: "u64",
    numpy.float16: "f16",
    ml_dtypes.bfloat16: "bf16",
    numpy.float32: "f32",
    numpy.float64: "f64",
    numpy.complex64: "c64",
    numpy.complex128: "c128",
}

# The types that convert, in both byte orders. Any other is a record. The native ones are the very
# objects that arrays have, since comparing two dtypes takes longer than a small copy.
NUMBERS: dict[DType, _core.Element] = {
    dtype: _core.Element(name, not dtype.isnative)
    for scalar, name in _NUMBER_NAMES.items()
    for dtype in (numpy.dtype(scalar), numpy.dtype(scalar).newbyteorder())
}


def element_of(dtype: DType) -> _core.Element:
    element = NUMBERS.get(dtype)
    if element is not None:
        return element
    if dtype.hasobject:
        raise bad_type(f"{dtype} holds references, which cannot be copied as bytes; use NumPy")
    return _core.Element(f"b{dtype.itemsize}", False)


def as_dtype(dtype: Any) -> DType:
    """Takes a `torch.dtype`, or whatever `numpy.dtype` does."""
    if isinstance(dtype, str) and dtype == "f16":
        raise bad_type("to NumPy, 'f16' has 16 bytes; write 'float16' or 'longdouble'")
    spec = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype
    try:
        result: DType = numpy.dtype(spec)
    except (TypeError, ValueError) as error:
        raise bad_type(
            f"{dtype!r} is no type that NumPy knows; use one such as 'float32' or 'bfloat16'"
        ) from error
    return result


def require_copyable(dst: DType, src: DType, options: _core.Options) -> None:
    """The library knows a record by its size alone, so the rest is checked here."""
    if dst in NUMBERS and src in NUMBERS:
        return
    if dst != src:
        raise error_for(
            ErrorCode.unsupported_conversion,
            f"{src} does not convert to {dst}; give both sides one type, or copy field by field",
        )
    if options.conjugate and src.kind == "c":
        raise error_for(
            ErrorCode.unsupported_conversion, f"{src} cannot be conjugated; use complex128"
        )


@lru_cache(maxsize=256)
def has_gaps(dtype: DType) -> bool:
    """Whether a structured type has bytes that belong to no field."""
    if dtype.subdtype is not None:
        return has_gaps(dtype.subdtype[0])
    if dtype.fields is None:
        return False
    end = 0
    for field, offset, *_ in sorted(dtype.fields.values(), key=lambda entry: entry[1]):
        if offset > end or has_gaps(field):
            return True
        end = max(end, offset + field.itemsize)
    return end < dtype.itemsize
