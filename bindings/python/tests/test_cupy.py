"""CuPy, alone and with PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, on_host


@pytest.fixture(scope="module")
def slowly_assign(cupy):
    """Assigns on the current stream, after about 0.1 s."""
    kernel = cupy.ElementwiseKernel(
        "T x",
        "T y",
        "for (long long end = clock64() + 200000000; clock64() < end;) {} y = x;",
        "slowly_assign",
    )
    return lambda dst, src: kernel(src, dst)


@pytest.mark.parametrize("name", ["bool", "int8", "uint32", "float16", "complex128"])
def test_views_of_each_type(cupy, name):
    values = counting((4, 5, 6), name, first=0)
    parent, expected = cupy.zeros((8, 5, 7), name), np.zeros((8, 5, 7), name)
    ndcopy.copy(parent[6:0:-1, :, 3:], values.T)
    expected[6:0:-1, :, 3:] = values.T
    assert_array_equal(parent.get(), expected)
    assert_array_equal(on_host(parent[::-1, ::2, ::-1].T), expected[::-1, ::2, ::-1].T)
    assert on_host(cupy.zeros((0, 2), name)).shape == (0, 2)


def test_overlapping_views_and_fill(cupy):
    array = cupy.asarray(counting(1000))
    ndcopy.copy(array, array[::-1])
    ndcopy.fill(array[::3], -1)
    expected = counting(1000)[::-1]
    expected[::3] = -1
    assert_array_equal(array.get(), expected)


def test_managed_memory(cupy):
    managed = cupy.ndarray((30, 20), "f4", cupy.cuda.malloc_managed(2400))
    ndcopy.copy(managed, counting((20, 30)).T)
    assert_array_equal(managed.get(), counting((20, 30)).T)


@pytest.mark.parametrize("share", ["asarray", "from_dlpack"])
def test_cupy_shares_an_array(cupy, share):
    array = ndcopy.empty((3, 4), cupy.float32, cupy.cuda.Device(0), order="F")
    shared = getattr(cupy, share)(array)
    ndcopy.copy(array, counting((3, 4)))
    del array
    assert shared.flags.f_contiguous
    assert_array_equal(shared.get(), counting((3, 4)))


@pytest.mark.parametrize("explicit", [False, True])
def test_a_copy_follows_a_slow_kernel_on_a_side_stream(cupy, slowly_assign, explicit):
    array, values, dst = cupy.zeros(256, "f4"), cupy.asarray(counting(256)), np.zeros(256)
    side = cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with side:
        slowly_assign(array, values)
    with cupy.cuda.Stream.null if explicit else side:
        assert not side.done
        ndcopy.copy(dst, array, stream=side if explicit else None)
    assert_array_equal(dst, counting(256))


def test_cupy_to_torch_each_on_a_side_stream(cupy, torch, slowly_assign):
    array, values = cupy.zeros(256, "f4"), cupy.asarray(counting(256))
    tensor = torch.zeros(256, dtype=torch.float64, device="cuda")
    torch.cuda.synchronize()
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        slowly_assign(array, values)
        event = ndcopy.copy_async(tensor, array[::-1])
        assert not event.ready()
        array.fill(0)
        assert_array_equal(tensor.cpu(), counting(256)[::-1])


def test_torch_to_cupy_and_a_stream_of_ours(cupy, torch, gpu):
    array, stream = cupy.zeros((4, 3), "f4"), ndcopy.Stream(gpu)
    tensor = torch.tensor(counting((3, 4)), device="cuda").bfloat16()
    torch.cuda.synchronize()
    ndcopy.copy_async(array, tensor.T, stream=stream)
    assert_array_equal(array.get(cupy.cuda.Stream.from_external(stream)), counting((3, 4)).T)


def test_batches_indices_and_masks(cupy):
    table, rows = cupy.asarray(counting((6, 4))), cupy.zeros((3, 4), "f8")
    ndcopy.gather(rows, table, cupy.asarray([1, 0, 5], "u2")[::-1])
    assert_array_equal(rows.get(), counting((6, 4))[[5, 0, 1]])
    ndcopy.scatter(table, rows, cupy.asarray([False, True] * 3), alpha=2, beta=1)
    expected, back = counting((6, 4)), np.zeros((6, 4))
    expected[1::2] += 2 * counting((6, 4))[[5, 0, 1]]
    ndcopy.copy_batch([(back[i], table[i, ::-1]) for i in range(6)])
    assert_array_equal(back, expected[:, ::-1])


def test_a_gather_follows_the_kernel_that_makes_its_indices(cupy, slowly_assign):
    places, wanted = cupy.zeros(3, "i4"), cupy.asarray([5, 0, 3], "i4")
    dst = np.zeros((3, 4))
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        slowly_assign(places, wanted)
        ndcopy.gather(dst, counting((6, 4)), places)
    assert_array_equal(dst, counting((6, 4))[[5, 0, 3]])
