"""Random views within arenas of bytes, so that a test can compare every byte around them."""

from dataclasses import dataclass

import numpy as np
from hypothesis import strategies as st
from mocks import CudaArray
from reference import BFLOAT16

import ndcopy

GUARD = 64

seeds = st.integers(0, 1 << 32).map(np.random.default_rng)


@dataclass(frozen=True)
class Layout:
    shape: tuple
    dtype: np.dtype
    strides: tuple
    offset: int

    @property
    def end(self):
        reach = sum(
            max(s, 0) * max(n - 1, 0) for n, s in zip(self.shape, self.strides, strict=True)
        )
        return self.offset + reach + self.dtype.itemsize

    def within(self, arena):
        if isinstance(arena, np.ndarray):
            return np.ndarray(self.shape, self.dtype, arena, self.offset, self.strides)
        typestr = "bfloat16" if self.dtype == BFLOAT16 else self.dtype.str
        entries = {"shape": self.shape, "strides": self.strides, "descr": self.dtype.descr}
        return CudaArray(arena, self.offset, typestr=typestr, **entries)


@st.composite
def layouts(draw, shape, dtype):
    """Distinct elements, in any order of axes, stepped, padded, reversed and perhaps misaligned."""
    unit = draw(st.sampled_from([dtype.itemsize, dtype.itemsize, 1]))
    strides, step, offset = [0] * len(shape), dtype.itemsize, GUARD + unit * draw(st.integers(0, 5))
    for axis in draw(st.permutations(range(len(shape)))):
        step = step * draw(st.sampled_from([1, 1, 1, 2])) + unit * draw(st.sampled_from([0, 0, 3]))
        reverse = draw(st.integers(0, 3)) == 3
        strides[axis] = -step if reverse else step
        offset += step * max(shape[axis] - 1, 0) if reverse else 0
        step *= max(shape[axis], 1)
    return Layout(shape, dtype, tuple(strides), offset)


def placed(arena, device):
    return arena.copy() if device.is_host else ndcopy.to(arena, device)
