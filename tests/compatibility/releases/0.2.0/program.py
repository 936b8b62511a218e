"""A Python program for what is new in release 0.2.0. It must keep working, so never change it.

It runs on the host and on the best device. Its calls name their arguments, because the names are
part of the interface.
"""

import pickle

import ml_dtypes
import numpy
from numpy.testing import assert_array_equal

import ndcopy


def values_of(array):
    return numpy.asarray(ndcopy.to(array, "host", "float64"))


def refusal_of(kind, call):
    try:
        call()
    except kind as error:
        return error.code
    raise AssertionError("the call was not refused")


def conversions(device):
    narrow = ndcopy.empty((2, 2), ml_dtypes.float8_e4m3fn, device)
    ndcopy.copy(dst=narrow, src=numpy.array([[17, 19], [1000, -1000]]), saturate=True)
    assert_array_equal(values_of(narrow), [[16, 20], [448, -448]])
    wide = ndcopy.to(numpy.array([9, 11, 1e6]), device, "float8_e5m2")
    assert_array_equal(values_of(wide), [8, 12, numpy.inf])

    result = numpy.zeros((2, 2), "int32")
    ndcopy.copy(result, narrow, scale=numpy.array([0.5, 2]), bias=numpy.array([[100], [200]]))
    assert_array_equal(result, [[108, 140], [424, -696]])
    ndcopy.copy(result, narrow, scale=0.25, bias=1, threads=1, chunk_bytes=1 << 20)
    assert_array_equal(result, [[5, 6], [113, -111]])
    code = refusal_of(ValueError, lambda: ndcopy.copy(result, narrow, scale=numpy.ones(3)))
    assert code == "shape_mismatch"


def queued_arrays(device):
    values = numpy.arange(6).reshape(2, 3)
    stream, follower = ndcopy.Stream(device), ndcopy.Stream("host")
    there = ndcopy.to_async(
        array=values, device=device, dtype="float32", order="F", pinned=False, stream=stream
    )
    assert (there.strides, there.device) == ((4, 8), device)
    back = numpy.zeros((2, 3))
    ndcopy.copy_async(back, there, stream=stream).wait(stream=follower)
    follower.synchronize()
    assert_array_equal(back, values)
    assert_array_equal(numpy.from_dlpack(ndcopy.to_async(there, "host")), values)
    loaded = pickle.loads(pickle.dumps(there))
    assert loaded.device == device
    assert_array_equal(values_of(loaded), values)


def indexed_plans(device):
    layers = numpy.arange(12.0).reshape(2, 2, 3)
    caches = [ndcopy.to(layer, device) for layer in layers]
    saved = numpy.full((2, 2, 2), -1)
    plan = ndcopy.IndexedPlan(pairs=list(zip(saved, caches)), axis=1, skip_negative=True)
    plan.run(dst_indices=None, src_indices=[2, -1])
    assert_array_equal(saved, [[[2, -1], [5, -1]], [[8, -1], [11, -1]]])
    stream = ndcopy.Stream(device)
    plan[1].run_async(dst_indices=[1], src_indices=[0], stream=stream).wait()
    plan[0:1].run(dst_indices=[1], src_indices=[1], stream=stream)
    assert_array_equal(saved, [[[2, 1], [5, 4]], [[8, 6], [11, 9]]])

    terms = numpy.array([[10.0, 20, 40], [100, 200, 400]])
    ndcopy.scatter(caches[0], terms, indices=[2, 0, 2], axis=1, beta=1, any_order=True)
    assert_array_equal(values_of(caches[0]), [[20, 1, 52], [203, 4, 505]])


def pools(device):
    for pinned in False, True:
        pool = ndcopy.MemoryPool(device=device, pinned=pinned)
        assert (pool.max_bytes, pool.max_cached_bytes) == (None, 1 << 30)
        assert pool.reuses_lent_blocks
        before = pool.statistics()
        array = ndcopy.empty((1 << 20,), "uint8", device, pinned=pinned)
        now = pool.statistics()
        assert isinstance(now, ndcopy.PoolStatistics) and now.allocations == before.allocations + 1
        assert now.driver_allocations == before.driver_allocations + 1
        assert now.peak_held_bytes >= now.held_bytes >= now.used_bytes >= array.nbytes
        assert now.peak_used_bytes >= now.used_bytes
        del array
        assert pool.release() >= 1 << 20

        pool.max_bytes, pool.max_cached_bytes, pool.reuses_lent_blocks = 1 << 24, 4096, False
        assert (pool.max_bytes, pool.max_cached_bytes) == (1 << 24, 4096)
        assert not pool.reuses_lent_blocks
        too_large = lambda: ndcopy.empty((1 << 25,), "uint8", device, pinned=pinned)
        assert refusal_of(MemoryError, too_large) == "out_of_memory"
        pool.max_bytes, pool.max_cached_bytes, pool.reuses_lent_blocks = None, 1 << 30, True


default = ndcopy.get_threads()
ndcopy.set_threads(count=1)
assert ndcopy.get_threads() == 1
ndcopy.set_threads(count=0)
assert ndcopy.get_threads() == default
for device in ndcopy.Device("host"), ndcopy.best_device():
    for part in conversions, queued_arrays, indexed_plans:
        part(device)
    if not device.is_host:
        pools(device)
    print(f"The program of release 0.2.0 works on {device.name}.")
