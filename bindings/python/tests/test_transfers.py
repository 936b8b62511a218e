"""Between NumPy and a pretended framework, where a second call may take the short way."""

import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, on_host, refused, stays_pending

SHAPE = (4, 16)


@pytest.fixture(params=["torch", "cupy"])
def array_type(request):
    return request.getfixturevalue(f"known_{request.param}")


def known(array_type, cuda):
    ndcopy.copy(array_type(ndcopy.empty(SHAPE, "f4", cuda)), counting(SHAPE))
    return array_type


@pytest.fixture
def known_torch(cuda, side, pretend):
    return known(pretend("torch", side), cuda)


@pytest.fixture
def known_cupy(cuda, side, pretend):
    return known(pretend("cupy", side), cuda)


@pytest.mark.parametrize("dtype", ["f4", ">f4", "i4", "f8"])
def test_a_section_goes_up_and_comes_back(cuda, array_type, dtype):
    on_gpu = array_type(ndcopy.empty(SHAPE, "f4", cuda, order="F"))
    values, section = counting((8, 20), dtype), np.s_[7:0:-2, 2:18]
    ndcopy.copy(on_gpu, values[section])
    assert_array_equal(on_host(on_gpu.memory), values[section])
    parent, expected = (counting((8, 20), dtype, first=500) for _ in range(2))
    expected[section] = values[section]
    ndcopy.copy(parent[section], on_gpu)
    assert_array_equal(parent, expected)


def test_the_source_broadcasts_either_way(cuda, array_type):
    on_gpu, row = array_type(ndcopy.empty(SHAPE, "f4", cuda)), counting(16)
    ndcopy.copy(on_gpu, row)
    back = np.zeros((3, *SHAPE), "f4")
    ndcopy.copy(back, on_gpu)
    assert_array_equal(back, np.broadcast_to(row, back.shape))


def test_a_read_only_array_is_a_source_only(cuda, array_type):
    on_gpu, values = array_type(ndcopy.empty(SHAPE, "f4", cuda)), counting(SHAPE)
    values.flags.writeable = False
    ndcopy.copy(on_gpu, values)
    assert_array_equal(on_host(on_gpu.memory), values)
    ndcopy.fill(on_gpu.memory, -1)
    with refused("invalid_argument", ValueError, "read-only", untouched=values):
        ndcopy.copy(values, on_gpu)


@pytest.mark.parametrize("upload", [False, True])
def test_the_current_stream_is_followed(shut, cuda, side, array_type, upload):
    on_gpu, array = array_type(ndcopy.to(-counting(SHAPE), cuda)), counting(SHAPE, first=100)
    values = counting(SHAPE)
    dst, src = (on_gpu, array) if upload else (array, on_gpu)
    with ThreadPoolExecutor() as pool, shut(side):
        ndcopy.copy_async(on_gpu.memory, values, stream=side)
        blocking = pool.submit(ndcopy.copy, dst, src)
        assert stays_pending(SimpleNamespace(ready=blocking.done))
    blocking.result()
    assert_array_equal(array, counting(SHAPE, first=100) if upload else values)
    assert_array_equal(on_host(on_gpu.memory), array)


@pytest.mark.parametrize(
    ("bit", "dtype", "apply"), [("neg", "f4", np.negative), ("conj", "c8", np.conjugate)]
)
def test_a_tensors_lazy_bits_hold(cuda, known_torch, bit, dtype, apply):
    values = counting(SHAPE, dtype) * (np.complex64(1 + 2j) if dtype == "c8" else 1)
    tensor, back = known_torch(ndcopy.empty(SHAPE, dtype, cuda), **{bit: True}), 0 * values
    ndcopy.copy(tensor, values)
    assert_array_equal(on_host(tensor.memory), apply(values))
    ndcopy.copy(back, tensor)
    assert_array_equal(back, values)


def test_autograd_hears_of_an_upload_or_forbids_it(cuda, side, pretend):
    tensor_type, written = pretend("torch", side), []
    sys.modules["torch"].autograd.graph.increment_version = written.append
    memory = ndcopy.empty(SHAPE, "f4", cuda)
    for _ in range(2):
        ndcopy.copy(tensor_type(memory), counting(SHAPE))
    back = np.zeros(SHAPE, "f4")
    with refused("invalid_argument", ValueError, "requires grad"):
        ndcopy.copy(tensor_type(memory, requires_grad=True), back)
    ndcopy.copy(back, tensor_type(memory, requires_grad=True))
    assert_array_equal(back, counting(SHAPE))
    assert [tensor.memory is memory for tensor in written] == [True, True]
