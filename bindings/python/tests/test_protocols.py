"""Arrays that have only DLPack or only the CUDA array interface."""

import sys

import ml_dtypes
import numpy as np
import pytest
from mocks import CudaArray, DLPackArray, OldDLPackArray
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, on_host, refused


def test_dlpack_offset_and_strides(device):
    memory = ndcopy.to(counting(12), device)
    view = DLPackArray(memory, (2, 2), (-4, 2), byte_offset=4 * 5)
    assert_array_equal(on_host(view), [[6, 8], [2, 4]])
    ndcopy.copy(view, -counting((2, 2)))
    assert_array_equal(on_host(memory), [1, -3, 3, -4, 5, -1, 7, -2, 9, 10, 11, 12])


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_dlpack_without_strides_is_dense(shape):
    values = counting(shape, ml_dtypes.bfloat16)
    assert_array_equal(on_host(DLPackArray(values, code=4, bits=16)), values, strict=True)


def test_dlpack_without_a_version_is_released():
    dst, src = np.zeros((3, 2), "i2"), counting((2, 3))
    count = sys.getrefcount(dst)
    ndcopy.copy(OldDLPackArray(dst), OldDLPackArray(src.T))
    assert sys.getrefcount(dst) == count
    assert_array_equal(dst, src.T)


@pytest.mark.parametrize("device_type", [1, 3])
def test_dlpack_is_asked_for_no_copy_and_no_stream_on_the_host(cuda, device_type):
    src = DLPackArray(counting(3), device_type=device_type)
    ndcopy.copy(ndcopy.empty(3, "f4", cuda), src, stream=ndcopy.Stream(cuda))
    assert src.requests == [{"stream": None, "max_version": (1, 1), "copy": False}]


def test_dlpack_is_told_the_stream(cuda):
    src, stream = DLPackArray(ndcopy.to(counting(3), cuda)), ndcopy.Stream(cuda)
    for given in None, 0, stream, stream.native, ndcopy.Stream("host"):
        dst = np.zeros(3)
        ndcopy.copy(dst, src, stream=given)
        assert_array_equal(dst, counting(3))
    assert [each["stream"] for each in src.requests] == [1, 1, stream.native, stream.native, 1]


@pytest.mark.parametrize(("flags", "words"), [(1, "read-only"), (2, "copy of itself")])
def test_flagged_dlpack_is_a_source_only(flags, words):
    memory = counting(3)
    with refused("invalid_argument", ValueError, words, untouched=memory):
        ndcopy.copy(DLPackArray(memory, flags=flags), np.zeros(3))
    assert_array_equal(on_host(DLPackArray(memory, flags=flags)), memory)


@pytest.mark.parametrize(
    ("fields", "code", "kind", "words"),
    [
        ({"major": 2}, "invalid_argument", ValueError, "version 2"),
        ({"lanes": 4}, "invalid_argument", TypeError, r"\(2, 32, 4\)"),
        ({"code": 17, "bits": 4}, "invalid_argument", TypeError, "unknown"),
        ({"device_type": 8}, "wrong_device", ValueError, "type 8"),
        ({"strides": (1 << 62,)}, "overflow", ValueError, "strides"),
    ],
)
def test_dlpack_that_cannot_be_read(fields, code, kind, words):
    memory = counting(3)
    with refused(code, kind, words, untouched=memory):
        ndcopy.copy(DLPackArray(memory, **fields), np.zeros(3))


def test_a_producer_that_refuses_or_returns_no_capsule():
    swapped = OldDLPackArray(counting(3, ">f4"))
    with refused("invalid_argument", ValueError, "cannot be shared"):
        ndcopy.to(swapped, "host")
    swapped.__dlpack__ = lambda **_request: None
    with refused("invalid_argument", ValueError, "returned None"):
        ndcopy.to(swapped, "host")


def test_cuda_interface_without_strides_is_dense(cuda):
    memory = ndcopy.to(counting(8), cuda)
    assert_array_equal(on_host(CudaArray(memory, 4, shape=(2, 3))), counting((2, 3), first=2))
    assert on_host(CudaArray(memory, shape=(0, 3), data=(0, False))).shape == (0, 3)


def test_cuda_interface_over_pinned_memory(cuda):
    memory = ndcopy.to(counting(4), cuda, pinned=True)
    ndcopy.copy(CudaArray(memory, 4, shape=(2,)), ndcopy.to(-counting(2), cuda))
    assert_array_equal(memory, [1, -1, -2, 4])


def test_cuda_interface_on_each_gpu(cuda):
    for device in (each for each in ndcopy.devices() if each.name.startswith("cuda")):
        memory = ndcopy.to(counting(4), device)
        assert_array_equal(on_host(CudaArray(memory, stream=1)), counting(4))


@pytest.mark.parametrize(
    ("entries", "words"),
    [({"read_only": True}, "read-only"), ({"mask": 1}, "mask"), ({"typestr": "?!"}, "malformed")],
)
def test_cuda_interface_that_is_refused(cuda, entries, words):
    memory = ndcopy.to(counting(3), cuda)
    with refused("invalid_argument", ValueError, words):
        ndcopy.copy(CudaArray(memory, **entries), np.zeros(3))
    assert_array_equal(on_host(memory), counting(3))
