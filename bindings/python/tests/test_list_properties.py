"""Random factors, batches and indices against NumPy. Every byte of each arena is compared."""

from dataclasses import replace

import numpy as np
import pytest
from arenas import GUARD, layouts, placed, seeds
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ndcopy
from support import on_host

# Pairs whose sums NumPy computes in the type that ndcopy does.
TYPES = [("i4", "i2"), ("i8", "i8"), ("f4", "f4"), ("f4", "f8"), (">f8", "i4"), ("c16", "c8")]
INDEX_TYPES = ["i1", "u1", "i2", ">u2", "i4", "u4", "i8", ">i8", "u8"]

type_pairs = st.sampled_from(TYPES).map(lambda names: tuple(map(np.dtype, names)))
shapes = st.lists(st.sampled_from([3, 1, 2, 5, 9, 0]), max_size=3).map(tuple)
# Each draws several views, and runs for every pair of devices.
fewer = settings(max_examples=max(settings().max_examples // 8, 1))


@pytest.fixture(scope="module", params=["host", "cuda"])
def other(request):
    return ndcopy.Device("host") if request.param == "host" else request.getfixturevalue("cuda")


@st.composite
def factors(draw, dtype):
    values = {"i": [-3, 2, 0], "f": [-3, 0.1, 0], "c": [0.1, 2j, 0]}[dtype.kind]
    chosen = {name: draw(st.sampled_from([None, 1, *values])) for name in ("alpha", "beta")}
    return {name: value for name, value in chosen.items() if value is not None}


def arena_for(rng, *views):
    """Random bytes, and finite numbers where the views are."""
    arena = rng.integers(0, 256, max((view.end for view in views), default=0) + GUARD, "u1")
    for view in views:
        real, imag = rng.normal(0, 1000, (2, *view.shape))
        view.within(arena)[...] = real + 1j * imag if view.dtype.kind == "c" else real
    return arena


def combine(dst, src, alpha=1, beta=0):
    wide = np.result_type(dst, src).type
    plain = (alpha, beta) == (1, 0)
    first = src if plain else scaled(alpha, src.astype(wide))
    dst[...] = first + scaled(beta, dst.astype(wide)) if beta else first


def scaled(factor, values):
    """A real factor scales each part alone, which matters to the sign of a zero."""
    if values.dtype.kind != "c" or isinstance(factor, complex):
        return values.dtype.type(factor) * values
    result = np.empty_like(values)
    result.real, result.imag = factor * values.real, factor * values.imag
    return result


def finish(event):
    if event is not None:
        event.wait()


COPIES = [
    ndcopy.copy,
    ndcopy.copy_async,
    lambda dst, src, **options: ndcopy.Plan(dst, src, **options).run(dst, src),
]
BATCHES = [
    ndcopy.copy_batch,
    ndcopy.copy_batch_async,
    lambda pairs, **options: ndcopy.BatchPlan(pairs, **options).run(),
    lambda pairs, **options: ndcopy.BatchPlan(pairs, **options).run_async(),
]


@fewer
@given(data=st.data(), types=type_pairs, shape=shapes, call=st.sampled_from(COPIES), rng=seeds)
def test_factors(device, other, data, types, shape, call, rng):
    dst, src = (data.draw(layouts(shape, dtype)) for dtype in types)
    options, conjugate = data.draw(factors(types[0])), data.draw(st.booleans())
    expected, source = arena_for(rng, dst), arena_for(rng, src)
    arena = placed(expected, device)
    finish(
        call(dst.within(arena), src.within(placed(source, other)), conjugate=conjugate, **options)
    )
    values = src.within(source)
    combine(dst.within(expected), np.conj(values) if conjugate else values, **options)
    assert_array_equal(on_host(arena), expected)


@fewer
@given(data=st.data(), count=st.integers(0, 5), call=st.sampled_from(BATCHES), rng=seeds)
def test_batches(device, other, data, count, call, rng):
    """Each entry goes either way, and all that go one way share their two arenas."""
    options = data.draw(factors(np.dtype("i4")))
    entries, ends = [], [0, 0]
    for _ in range(count):
        shape, types = data.draw(shapes), data.draw(type_pairs)
        both = shape, shape[data.draw(st.sampled_from([0, 0, 1])) :]
        views = [data.draw(layouts(*each)) for each in zip(both, types, strict=True)]
        views = [replace(v, offset=v.offset + end) for v, end in zip(views, ends, strict=True)]
        ends = [view.end for view in views]
        entries.append((*views, data.draw(st.integers(0, 1))))
    expected = [arena_for(rng, *(dst for dst, _, _ in entries)) for _ in range(2)]
    source = arena_for(rng, *(src for _, src, _ in entries))
    targets = [placed(expected[0], device), placed(expected[1], other)]
    sources = [placed(source, other), placed(source, device)]
    pairs = [(dst.within(targets[way]), src.within(sources[way])) for dst, src, way in entries]
    finish(call(pairs, **options))
    for dst, src, way in entries:
        combine(dst.within(expected[way]), src.within(source), **options)
    for target, wanted in zip(targets, expected, strict=True):
        assert_array_equal(on_host(target), wanted)


@st.composite
def spelt(draw, places, extent, device):
    """The places as a list, as a strided array, or as a mask if they rise."""
    form = draw(st.sampled_from(["array", "array", "list", "mask"]))
    if form == "list":
        return places.tolist()
    if form == "mask" and (np.diff(places) > 0).all():
        values = np.isin(np.arange(extent), places)
    else:
        values = places.astype(draw(st.sampled_from(INDEX_TYPES)))
    view = draw(layouts(values.shape, values.dtype))
    arena = np.full(view.end + GUARD, 0x7F, "u1")
    view.within(arena)[...] = values
    return view.within(placed(arena, device) if draw(st.booleans()) else arena)


def draw_places(data, rng, extent, count, repeats):
    places = rng.choice(extent, count, replace=repeats)
    return np.sort(places) if data.draw(st.booleans()) else places


@pytest.mark.parametrize("name", ["gather", "scatter", "copy_indexed"])
@fewer
@given(data=st.data(), types=type_pairs, row=shapes, rng=seeds)
def test_indices(device, other, name, data, types, row, rng):
    options, axis = data.draw(factors(types[0])), data.draw(st.integers(0, len(row)))
    count = data.draw(st.sampled_from([4, 7, 1, 0]))
    gpu = other if device.is_host else device
    views, places, spellings = [], [], []
    for is_dst, dtype in zip((True, False), types, strict=True):
        extent, picks = count, np.arange(count)
        if name != ("gather" if is_dst else "scatter"):
            repeats = (not is_dst or bool(options.get("beta"))) and data.draw(st.booleans())
            extent = data.draw(st.integers(1 if repeats else max(count, 1), 12))
            picks = draw_places(data, rng, extent, count, repeats)
            spellings.append(data.draw(spelt(picks, extent, gpu)))
        rest = row if is_dst else [data.draw(st.sampled_from([n, n, n, 1])) for n in row]
        views.append(data.draw(layouts((*rest[:axis], extent, *rest[axis:]), dtype)))
        places.append(picks)
    dst, src = views
    expected, source = arena_for(rng, dst), arena_for(rng, src)
    arena = placed(expected, device)
    call = getattr(ndcopy, name + data.draw(st.sampled_from(["", "_async"])))
    given_axis = data.draw(st.sampled_from([axis, axis - len(dst.shape)]))
    sides = dst.within(arena), src.within(placed(source, other))
    finish(call(*sides, *spellings, given_axis, **options))

    target = np.moveaxis(dst.within(expected), axis, 0)
    taken = np.moveaxis(np.take(src.within(source), places[1], axis), axis, 0)
    for i, place in enumerate(places[0]):
        combine(target[place, ...], taken[i, ...], **options)
    assert_array_equal(on_host(arena), expected)


@fewer
@given(extent=st.integers(1, 9), count=st.integers(0, 300), on_device=st.booleans(), rng=seeds)
def test_scatter_adds_as_add_at_does(device, extent, count, on_device, rng):
    expected, src = (rng.normal(size=(n, 3)).astype("f4") for n in (extent + 2, count))
    places, dst = rng.integers(1, extent + 1, count), placed(expected, device)
    ndcopy.scatter(dst, src, placed(places, device) if on_device else places, beta=1)
    np.add.at(expected, places, src)
    assert_array_equal(on_host(dst), expected)
