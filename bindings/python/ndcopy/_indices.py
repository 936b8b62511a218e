"""Checks and converts the rarer arguments of an indexed copy: lists, ranges and masks."""

import operator
from typing import Any, TypeAlias

import numpy
from numpy.typing import NDArray

from ndcopy._dtypes import DType
from ndcopy._errors import Error, ErrorCode, bad_type, bad_value, error_for

Shape: TypeAlias = tuple[int, ...]


def as_axis(axis: Any, rank: int) -> int:
    try:
        number = operator.index(axis)
    except TypeError:
        raise bad_type(f"the axis is {axis!r}; use an integer") from None
    if not -rank <= number < rank:
        raise bad_value(
            f"a destination of rank {rank} has no axis {number}; count from 0, or back from -1"
        )
    return number


def unequal_ranks(dst: Shape, src: Shape) -> Error:
    return error_for(
        ErrorCode.shape_mismatch,
        f"the destination has shape {dst} and the indexed source {src}; give both the same number "
        "of axes",
    )


def unequal_extents(dst: Shape, src: Shape, axis: int) -> Error:
    return error_for(
        ErrorCode.shape_mismatch,
        f"the destination has shape {dst} and the source {src}, and the indices apply to axis "
        f"{axis}; name the right axis, or give other extents that broadcast",
    )


def as_index_array(values: object) -> NDArray[Any]:
    if not isinstance(values, list | tuple | range):
        raise bad_type(f"the indices are {values!r}; use an array, a list or a range")
    try:
        array = numpy.asarray(values) if values else numpy.empty(0, numpy.int64)
    except (TypeError, ValueError) as error:
        raise bad_type(f"the indices are not a flat list of integers: {error}") from error
    if array.dtype.kind in "fO" and all(isinstance(value, int) for value in values):
        raise error_for(
            ErrorCode.out_of_bounds,
            f"the index {max(values, key=abs):#x} is beyond any axis; check the indices",
        )
    return array


def bad_indices(dtype: DType, shape: Shape) -> Error:
    if dtype.kind not in "biu" or len(shape) == 1:
        return bad_type(f"the indices are {dtype}; use integers, or booleans for a mask")
    return bad_value(f"the indices have shape {shape}; give them one axis")


def room_for_mask(length: int, extent: int) -> NDArray[Any]:
    """An array on the host into which a mask can be copied."""
    if length != extent:
        raise error_for(
            ErrorCode.shape_mismatch,
            f"the mask has {length} elements and its axis {extent}; give one for each place",
        )
    return numpy.empty(extent, bool)


true_places = numpy.flatnonzero


def _length_of(indices: range) -> int:
    """Unlike `len`, this takes a range of any length."""
    return max(0, -((indices.start - indices.stop) // indices.step))


def require_ranges_fit(picks: list[range | int | None], shapes: list[Shape], axis: int) -> None:
    """Refuses what the library would, but before a long range has been expanded into an array.

    For the destination and then the source, `picks` has a range, the number of other indices, or
    None for a side without any.
    """
    from_end = axis - len(shapes[0])
    counts = []
    for side, (pick, shape) in enumerate(zip(picks, shapes, strict=True)):
        if pick is not None:
            counts.append(_length_of(pick) if isinstance(pick, range) else pick)
        elif side == 0 or (len(shape) >= -from_end and shape[from_end] != 1):
            counts.append(shape[from_end])  # Any other source broadcasts along the axis.
    if counts[0] != counts[-1]:
        raise error_for(
            ErrorCode.shape_mismatch,
            f"with the indices along axis {axis}, the destination has {counts[0]} places and the "
            f"source {counts[-1]}; slice one side, or give as many indices as the other has places",
        )
    if 0 in (extent for number, extent in enumerate(shapes[0]) if number != axis):
        return  # A copy of no elements does not look at its indices.
    for pick, shape in zip(picks, shapes, strict=True):
        if isinstance(pick, range) and _length_of(pick) > shape[axis]:
            raise error_for(
                ErrorCode.out_of_bounds,
                f"{pick!r} has more indices than the {shape[axis]} places of its axis; "
                "shorten the range",
            )
