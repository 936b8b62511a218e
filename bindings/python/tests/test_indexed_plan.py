"""`IndexedPlan` and `skip_negative` against NumPy's indexing."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, on_host, refused


@given(data=st.data())
def test_random_runs_of_a_range_of_pairs(device, data):
    axis = data.draw(st.sampled_from([0, 1, -1]))
    layers, slots, blocks = (data.draw(st.integers(1, 5)) for _ in range(3))
    shapes = [tuple(np.insert([2, 3], axis % 3, extent)) for extent in (slots, blocks)]
    expected = [counting(shapes[0], "f8", -1000 * k) for k in range(layers)]
    sources = [
        counting(shapes[1], data.draw(st.sampled_from(["f8", "i2"])), k) for k in range(layers)
    ]
    pinned = data.draw(st.booleans())
    targets = [ndcopy.to(each, device, pinned=pinned) for each in expected]
    pairs = zip(targets, (ndcopy.to(each, device) for each in sources), strict=True)
    plan = ndcopy.IndexedPlan(pairs, axis, skip_negative=True)
    assert len(plan) == layers

    for _ in range(2):
        count = data.draw(st.integers(0, slots))
        to = data.draw(st.permutations(range(-1, slots)))[:count]
        of = data.draw(st.lists(st.integers(-1, blocks - 1), min_size=count, max_size=count))
        which = slice(
            data.draw(st.integers(-6, 6) | st.none()), data.draw(st.none() | st.integers(0, 6))
        )
        for dst, src in zip(expected[which], sources[which], strict=True):
            for i, j in zip(to, of, strict=True):
                if min(i, j) >= 0:
                    np.moveaxis(dst, axis, 0)[i] = np.moveaxis(src, axis, 0)[j]
        on_device = ndcopy.to(np.array(of, "i4"), device)
        plan[which].run_async(to, data.draw(st.sampled_from([of, on_device]))).wait()
    for target, values in zip(targets, expected, strict=True):
        assert_array_equal(on_host(target), values)


def test_a_side_without_indices_takes_its_places_in_order(device):
    caches = [ndcopy.to(counting((4, 3), first=100 * k), device) for k in range(3)]
    stage = np.zeros((2, 3, 3), "f4")
    ndcopy.IndexedPlan([(stage[:, k], cache) for k, cache in enumerate(caches)]).run(None, [3, 1])
    assert stage[:, :, 0].tolist() == [[9, 109, 209], [3, 103, 203]]
    back = ndcopy.IndexedPlan([[cache, stage[:, k]] for k, cache in enumerate(caches)])
    back[-1].run(np.array([True, False, True, False]), None)
    for layer in back[:1]:
        layer.run(range(2), None)
    assert [on_host(cache)[:, 0].tolist() for cache in caches] == [
        [9, 3, 6, 9],
        [100, 103, 106, 109],
        [209, 203, 203, 209],
    ]


def test_padding_in_a_gather_and_a_scatter(device):
    dst = ndcopy.to(counting(3, first=50), device)
    ndcopy.gather(dst, counting(5), [-1, 4, -3], skip_negative=True)
    ndcopy.scatter(dst, counting(3), [0, -1, 0], skip_negative=True, beta=1)
    assert on_host(dst).tolist() == [54, 5, 52]


def test_bad_arguments_write_nothing():
    a, b = np.zeros((2, 4, 3), "f4"), counting((2, 5, 3))
    for pairs, axis, code, kind, words in [
        ([(a[0], b[0]), (a[0, 3:], b[1])], 0, "entries_conflict", ValueError, "pair [01]"),
        ([(a[0], b[0]), (a[1], b[1, :, :2])], 0, "shape_mismatch", ValueError, "entry 1"),
        ([(a[0], b[0, :4]), (a[1, 0], b[1, 0])], -1, "shape_mismatch", ValueError, "from the end"),
        ([(a[0], b[0])], 2, "invalid_argument", ValueError, "no axis 2"),
        ([a], 0, "invalid_argument", TypeError, "not a pair"),
        (None, 0, "invalid_argument", TypeError, "not a batch"),
    ]:
        with refused(code, kind, words):
            ndcopy.IndexedPlan(pairs, axis)
    plan = ndcopy.IndexedPlan([(a[0], b[0]), (a[1, :3], b[1])])
    for to, of, code, kind in [
        ([3], [0], "out_of_bounds", IndexError),
        ([0], [-1], "out_of_bounds", IndexError),
        ([0, 1], [0], "shape_mismatch", ValueError),
        (None, [0, 1, 2], "shape_mismatch", ValueError),
        (None, None, "invalid_argument", ValueError),
        ([0.5], [0], "invalid_argument", TypeError),
    ]:
        with refused(code, kind, untouched=a):
            plan.run(to, of)
    for which, code, kind in [
        (2, "out_of_bounds", IndexError),
        ("0", "invalid_argument", TypeError),
        (slice(0, 2, 2), "invalid_argument", ValueError),
    ]:
        with refused(code, kind):
            plan[which]


def test_a_queued_run_keeps_the_arrays_of_a_dropped_plan(cuda, side, shut):
    dst, src = ndcopy.to(np.zeros((2, 3), "f4"), cuda), counting((4, 3))
    alive = weakref.ref(src)
    plan = ndcopy.IndexedPlan([(dst, src)])
    plan.run_async([0], [0], stream=side).wait()
    with shut(side):
        event = plan[0].run_async([1], [3], stream=side)
        del plan, src
        gc.collect()
        assert alive() is not None
    event.wait()
    assert on_host(dst).tolist() == [[1, 2, 3], [10, 11, 12]]


def test_a_tensor_that_lost_its_storage_is_refused(torch):
    dst, src = torch.zeros(2, 3), torch.ones(4, 3)
    plan = ndcopy.IndexedPlan([(dst, src)])
    plan.run([1], [2])
    assert dst._version == 1
    src.untyped_storage().resize_(0)
    with pytest.raises(ndcopy.Error, match="freed or moved"):
        plan.run([0], [0])
    assert dst.tolist() == [[0, 0, 0], [1, 1, 1]]


def test_a_slice_leaves_the_tensors_of_other_pairs_alone(torch):
    pairs = [(torch.zeros(2, 3), torch.ones(4, 3)) for _ in range(4)]
    plan = ndcopy.IndexedPlan(pairs)
    pairs[3][1].untyped_storage().resize_(0)
    plan[1:3].run([1], [2])
    assert [dst._version for dst, _ in pairs] == [0, 1, 1, 0]
    with pytest.raises(ndcopy.Error, match=r"entry 3.*freed or moved"):
        plan[2:].run([0], [0])
    assert [dst.sum().item() for dst, _ in pairs] == [0, 3, 3, 0]


def test_refusals_name_the_axis_and_the_option_for_padding():
    pool, cache = np.zeros((2, 8, 4)), np.ones((2, 12, 4))
    with pytest.raises(ValueError, match="indices apply to axis 0"):
        ndcopy.IndexedPlan([(pool, cache)])
    with pytest.raises(ndcopy.Error, match="below 8, or set skip_negative"):
        ndcopy.IndexedPlan([(pool, cache)], axis=1).run([0, -1], [1, 2])
    assert not pool.any()
