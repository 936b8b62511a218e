"""The keywords that every call that copies takes."""

import operator
from typing import Any, SupportsIndex, TypeAlias, TypedDict

import numpy

from ndcopy import _core
from ndcopy._dtypes import NUMBERS
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for

Factor: TypeAlias = "complex | numpy.number[Any]"

_SM_COUNTS = range(1 << 31)


class Options(TypedDict, total=False):
    conjugate: bool
    alpha: Factor
    beta: Factor
    dma_only: bool
    max_sms: SupportsIndex


def _factor(name: str, value: object) -> complex:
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


def _sm_count(value: Any) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise bad_type(f"max_sms is {value!r}; use an integer") from None
    if count not in _SM_COUNTS:
        raise bad_value(f"max_sms is {count}; use 0 for the default, or a number of SMs")
    return count


def native_options(
    conjugate: object = False,
    alpha: object = 1,
    beta: object = 0,
    dma_only: object = False,
    max_sms: object = 0,
    **unknown: object,
) -> _core.Options:
    if unknown:
        raise bad_type(
            f"there is no option {next(iter(unknown))!r}; the options are "
            f"{', '.join(Options.__annotations__)}"
        )
    factors = _factor("alpha", alpha), _factor("beta", beta)
    return _core.Options(bool(conjugate), *factors, bool(dma_only), _sm_count(max_sms))


PLAIN = native_options()
