"""A copy, done by NumPy. Conversions that NumPy leaves undefined or rounds twice are spelt out."""

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
NUMBERS = [
    np.dtype(name) for name in ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4"]
] + [np.dtype("f8"), BFLOAT16, np.dtype("c8"), np.dtype("c16")]


def is_float(dtype):
    return dtype.kind == "f" or dtype == BFLOAT16


def _saturated(values, dtype):
    limits = np.iinfo(dtype)

    def convert(x):
        return 0 if np.isnan(x) else int(min(max(x, limits.min), limits.max))

    flat = values.astype("f8").ravel().tolist()
    return np.array([convert(x) for x in flat], dtype).reshape(values.shape)


def _rounded_once_to_bfloat16(values):
    """Through a float32 that is rounded to odd, which loses nothing that the last step needs."""
    exact = np.atleast_1d(values.astype(np.longdouble))
    near = exact.astype("f4")
    inexact = (near != exact) & ~np.isnan(exact)
    bits = near.view("u4")
    bits[inexact & (abs(near) > abs(exact))] -= 1
    bits[inexact] |= 1
    return near.astype(BFLOAT16).reshape(values.shape)


def converted(values, dtype):
    """Both types are in the native byte order."""
    if values.dtype == dtype:
        return values
    if values.dtype == BFLOAT16:
        values = values.astype("f4")
    if is_float(values.dtype) and dtype.kind in "iu":
        return _saturated(values, dtype)
    return _rounded_once_to_bfloat16(values) if dtype == BFLOAT16 else values.astype(dtype)


def native(array):
    """A copy with the same values."""
    bits = as_bits(array).copy().view(array.dtype.newbyteorder("="))
    return bits if array.dtype.isnative else bits.byteswap()


def as_bits(array):
    return array.view(f"V{array.dtype.itemsize}")


def copy(dst, src, conjugate):
    if dst.dtype.newbyteorder("=") not in NUMBERS:
        np.copyto(as_bits(dst), as_bits(src).copy())
        return
    with np.errstate(all="ignore"):
        values = native(src)
        if conjugate and values.dtype.kind == "c":
            np.conjugate(values, out=values)
        values = converted(values, dst.dtype.newbyteorder("="))
    np.copyto(as_bits(dst), as_bits(values if dst.dtype.isnative else values.byteswap()))


def forgive_nan_payloads(expected, actual):
    if expected.dtype.kind == "c":
        forgive_nan_payloads(expected.real, actual.real)
        forgive_nan_payloads(expected.imag, actual.imag)
    elif is_float(expected.dtype.newbyteorder("=")):
        with np.errstate(all="ignore"):
            both = np.isnan(native(expected)) & np.isnan(native(actual))
        np.copyto(as_bits(expected), as_bits(actual), where=both)
