"""Random views, types and overlaps against NumPy. Every byte of both arenas is compared."""

from dataclasses import replace

import numpy as np
import pytest
import reference
from arenas import GUARD, Layout, layouts, placed, seeds
from hypothesis import given
from hypothesis import strategies as st
from reference import BFLOAT16, NUMBERS

import ndcopy
from support import on_host

RECORDS = [
    np.dtype(spec)
    for spec in ["S3", "U2", "M8[s]", "g", "V17", "u1,>f4,i2", [("p", "f4", (3,)), ("id", "u2")]]
]


@st.composite
def type_pairs(draw):
    form = draw(st.sampled_from(["equal", "converted", "converted", "record"]))
    if form == "record":
        return (draw(st.sampled_from(RECORDS)),) * 2
    src = dst = draw(st.sampled_from(NUMBERS))
    if form == "converted":
        dst = draw(st.sampled_from([t for t in NUMBERS if src.kind != "c" or t.kind == "c"]))
    orders = st.sampled_from("==S")
    return tuple(t if t == BFLOAT16 else t.newbyteorder(draw(orders)) for t in (dst, src))


shapes = st.one_of(
    st.lists(st.integers(1, 5), max_size=5),
    st.lists(st.integers(2, 70), min_size=2, max_size=2),
    st.lists(st.integers(0, 9), min_size=1, max_size=3),
).map(tuple)


@st.composite
def copies(draw):
    dst_type, src_type = draw(type_pairs())
    shape = src_shape = draw(shapes)
    if draw(st.integers(0, 3)) == 3:
        kept = shape[draw(st.integers(0, len(shape))) :]
        src_shape = (1,) * draw(st.integers(0, 2)) + tuple(
            draw(st.sampled_from([n, 1])) for n in kept
        )
    return draw(layouts(shape, dst_type)), draw(layouts(src_shape, src_type))


def noise(rng, size, *sources):
    """Random bytes. Those are mostly extreme as numbers, so half the elements get modest values."""
    arena = rng.integers(0, 256, size + GUARD, "u1")
    for layout in sources:
        view = layout.within(arena)
        if layout.dtype.kind == "b":
            view[...] = rng.random(layout.shape) < 0.5
        elif layout.dtype.newbyteorder("=") in NUMBERS:
            modest = np.asarray(abs(rng.normal(0, 30, layout.shape))).astype(layout.dtype)
            np.copyto(view, modest, where=rng.random(layout.shape) < 0.5)
    return arena


def by_plan(dst, src, conjugate):
    ndcopy.Plan(dst, src, conjugate=conjugate).run(dst, src)


def by_copy_async(dst, src, conjugate):
    ndcopy.copy_async(dst, src, conjugate=conjugate).wait()


calls = st.sampled_from([ndcopy.copy, ndcopy.copy, by_plan, by_copy_async])


def assert_arena(actual, expected, dst, src, conjugate):
    if conjugate or dst.dtype.newbyteorder("=") != src.dtype.newbyteorder("="):
        reference.forgive_nan_payloads(dst.within(expected), dst.within(actual))
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("way", ["host to host", "host to cuda", "cuda to host", "cuda to cuda"])
@given(views=copies(), conjugate=st.booleans(), call=calls, rng=seeds)
def test_separate_arrays(request, way, views, conjugate, call, rng):
    dst, src = views
    here, there = (
        request.getfixturevalue("cuda") if name == "cuda" else ndcopy.Device("host")
        for name in way.split(" to ")
    )
    expected, source = noise(rng, dst.end), noise(rng, src.end, src)
    dst_arena, src_arena = placed(expected, there), placed(source, here)
    call(dst.within(dst_arena), src.within(src_arena), conjugate=conjugate)
    reference.copy(dst.within(expected), src.within(source), conjugate)
    assert_arena(on_host(dst_arena), expected, dst, src, conjugate)
    np.testing.assert_array_equal(on_host(src_arena), source)


@given(views=copies(), shift=st.integers(0, 40), conjugate=st.booleans(), call=calls, rng=seeds)
def test_views_of_one_array(device, views, shift, conjugate, call, rng):
    dst, src = views
    dst = replace(dst, offset=dst.offset + shift)
    expected = noise(rng, max(dst.end, src.end), src)
    arena = placed(expected, device)
    call(dst.within(arena), src.within(arena), conjugate=conjugate)
    reference.copy(dst.within(expected), src.within(expected), conjugate)
    assert_arena(on_host(arena), expected, dst, src, conjugate)


@given(data=st.data(), types=type_pairs(), shape=shapes, rng=seeds)
def test_fill(device, data, types, shape, rng):
    dst, one = data.draw(layouts(shape, types[0])), Layout((), types[1], (), 0)
    expected, value = noise(rng, dst.end), one.within(noise(rng, one.end, one))
    if value.dtype.kind == "U":  # Random bytes are no text.
        value[()] = "ab"
    arena = placed(expected, device)
    ndcopy.fill(dst.within(arena), value)
    reference.copy(dst.within(expected), value, False)
    assert_arena(on_host(arena), expected, dst, one, True)


@given(
    dst_shape=st.lists(st.integers(0, 3), max_size=3),
    src_shape=st.lists(st.integers(0, 3), max_size=4),
)
def test_broadcasting_takes_what_copyto_takes(dst_shape, src_shape):
    src = np.arange(np.prod(src_shape, dtype=int)).reshape(src_shape)
    expected, dst = np.full(dst_shape, -1), np.full(dst_shape, -1)
    try:
        np.copyto(expected, src)
    except ValueError:
        with pytest.raises(ValueError, match="do not broadcast"):
            ndcopy.copy(dst, src)
    else:
        ndcopy.copy(dst, src)
    np.testing.assert_array_equal(dst, expected)
