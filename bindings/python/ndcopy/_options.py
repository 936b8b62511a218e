"""The keywords that every call that copies takes."""

import operator
from typing import Any, SupportsIndex, TypeAlias, TypedDict

import numpy

from ndcopy import _core
from ndcopy._dtypes import NUMBERS
from ndcopy._errors import Error, ErrorCode, bad_type, bad_value, error_for

Factor: TypeAlias = "complex | numpy.number[Any]"

_COUNTS = range(1 << 31)


class Options(TypedDict, total=False):
    conjugate: bool
    alpha: Factor
    beta: Factor
    scale: Any
    bias: Any
    saturate: bool
    any_order: bool
    skip_negative: bool
    dma_only: bool
    max_sms: SupportsIndex
    threads: SupportsIndex
    chunk_bytes: SupportsIndex


def as_factor(name: str, value: object) -> complex:
    is_numpy = isinstance(value, numpy.generic | numpy.ndarray)
    number: Any = value
    if is_numpy and not number.ndim and number.dtype in NUMBERS:
        number = number.item()
    if not isinstance(number, int | float | complex):
        raise bad_type(f"{name} is a {type(value).__name__}; use one Python or NumPy number")
    try:
        # Integer arithmetic is exact, so a factor that was rounded on its way would spoil it.
        if not isinstance(number, int) or float(number) == number:
            return complex(number)
    except OverflowError:
        pass
    raise error_for(
        ErrorCode.overflow,
        f"{name} is the integer {number:#x}, which a float64 does not hold; pass a float to round",
    )


def as_coefficient(value: object) -> object:
    """Makes an array of a Python number that is a `scale` or a `bias`."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return numpy.array(as_factor("the scale or the bias", value).real) if is_number else value


def for_plan(options: Options) -> dict[str, Any]:
    """Returns the options in a form whose memory stays in place for as long as a plan."""
    kept: dict[str, Any] = dict(options)
    for name in {"scale", "bias"} & kept.keys():
        is_scalar = isinstance(kept[name], numpy.generic)
        kept[name] = numpy.array(kept[name]) if is_scalar else as_coefficient(kept[name])
    return kept


def as_count(name: str, value: Any) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise bad_type(f"{name} is {value!r}; use an integer") from None
    if count not in _COUNTS:
        raise bad_value(f"{name} is {count}; use 0 for the default, or a positive 32-bit integer")
    return count


def unknown_option(name: str) -> Error:
    return bad_type(
        f"there is no option {name!r}; the options are {', '.join(Options.__annotations__)}"
    )


def set_threads(count: SupportsIndex) -> None:
    """Sets the most host threads for each later call and plan that is not given `threads`.

    It holds for all of the process's threads. A count of 0 restores the default, which is
    `NDCOPY_THREADS`, or else the number of CPUs that the process may use.
    """
    _core.set_threads(as_count("count", count))


def get_threads() -> int:
    """The most host threads that a call uses if it is not given `threads`."""
    return _core.get_threads()
