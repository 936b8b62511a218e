"""Arrays on AMD's GPUs: DLPack's types for ROCm, and a PyTorch that was built for it.

`hip` is a GPU, or the emulator that scripts/test-python puts in the HIP module's place.
"""

import ctypes
import os
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from mocks import DLPackArray, DLTensor, fake_torch, inside, new_capsule
from numpy.testing import assert_array_equal

import ndcopy
from ndcopy._frameworks import current_streams
from ndcopy._streams import as_torch_stream
from support import counting, on_host, refused

ROCM, ROCM_HOST = 10, 11


@pytest.fixture
def hip():
    try:
        return ndcopy.Device("hip")
    except ndcopy.Error as error:
        if "hip" in os.environ.get("NDCOPY_TEST_NEEDS", "").split(","):
            raise
        pytest.skip(str(error))


@pytest.fixture
def rocm_torch(hip, monkeypatch):
    """A pretended PyTorch for ROCm, whose current stream is its attribute `current`."""
    stream = ndcopy.Stream(hip)
    torch = fake_torch(stream)
    torch.version, torch.current = SimpleNamespace(hip="6.3"), stream
    monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


def test_an_array_is_exported_as_rocm_memory(hip):
    array = ndcopy.to(counting((2, 3)), hip)
    assert array.__dlpack_device__() == (ROCM, 0)
    capsule = array.__dlpack__(stream=0, max_version=(1, 1))
    assert inside(capsule).tensor.device_type == ROCM
    assert not hasattr(array, "__cuda_array_interface__")


def test_rocm_memory_is_read_and_written_through_dlpack(hip):
    memory = ndcopy.to(counting(12), hip)
    view = DLPackArray(memory, (2, 2), (-4, 2), byte_offset=4 * 5, device_type=ROCM)
    assert_array_equal(on_host(view), [[6, 8], [2, 4]])
    ndcopy.copy(view, -counting((2, 2)))
    assert_array_equal(on_host(memory), [1, -3, 3, -4, 5, -1, 7, -2, 9, 10, 11, 12])


def test_pinned_rocm_memory_is_the_hosts(hip):
    src = DLPackArray(ndcopy.to(counting(3), hip, pinned=True), device_type=ROCM_HOST)
    assert_array_equal(on_host(ndcopy.to(src, hip)), counting(3))
    assert [each["stream"] for each in src.requests] == [None]


def test_dlpack_is_told_only_the_streams_that_it_has_on_rocm(hip):
    src, stream = DLPackArray(ndcopy.to(counting(3), hip), device_type=ROCM), ndcopy.Stream(hip)
    for given in None, 0, stream, stream.native, ndcopy.Stream.per_thread(hip):
        dst = np.zeros(3)
        ndcopy.copy(dst, src, stream=given)
        assert_array_equal(dst, counting(3))
    assert [each["stream"] for each in src.requests] == [0, 0, stream.native, stream.native, 0]


def test_the_cuda_tensors_of_a_rocm_pytorch_are_hips(hip, rocm_torch):
    memory = ndcopy.to(counting((3, 4)), hip)
    ndcopy.copy(rocm_torch.Tensor(memory), -counting((4, 3)).T)
    assert_array_equal(on_host(rocm_torch.Tensor(memory)), -counting((4, 3)).T)


def test_the_table_of_a_rocm_pytorch_describes_its_tensors(hip, rocm_torch):
    memory, asked = ndcopy.to(counting(6), hip), []
    flipped = DLPackArray(memory, (6,), (-1,), byte_offset=4 * 5, device_type=ROCM)

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(DLTensor))
    def describe(_tensor, result):
        result[0] = flipped.managed.tensor
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
    def current_stream(device_type, index, result):
        asked.append((device_type, index))
        result[0] = rocm_torch.current.native
        return 0

    # The table starts with its version, which is 1.0 here, and ends with these two functions.
    functions = (ctypes.cast(each, ctypes.c_void_p) for each in (describe, current_stream))
    table = (ctypes.c_void_p * 7)(1, None, None, None, None, *functions)
    name = b"dlpack_exchange_api"
    rocm_torch.nn = SimpleNamespace(Parameter=None)
    capsule = new_capsule(ctypes.addressof(table), name, None)
    rocm_torch.Tensor.__dlpack_c_exchange_api__ = capsule
    assert_array_equal(on_host(rocm_torch.Tensor(memory)), counting(6)[::-1])
    assert asked == [(ROCM, 0)]


def test_the_devices_and_streams_of_a_rocm_pytorch_are_hips(hip, rocm_torch):
    named = type("device", (), {"__module__": "torch", "__str__": lambda _self: "cuda:0"})
    assert ndcopy.Device(named()) is hip

    handle = rocm_torch.current.native
    assert (current_streams(0, is_hip=True), current_streams(0)) == ([handle], [0])
    theirs = SimpleNamespace(device=SimpleNamespace(index=0), cuda_stream=handle)
    memory = ndcopy.empty(3, "f4", hip)
    ndcopy.fill_async(memory, 2, stream=theirs).wait()
    assert_array_equal(on_host(memory), [2, 2, 2])

    rocm_torch.cuda.ExternalStream = lambda *arguments: SimpleNamespace(arguments=arguments)
    assert as_torch_stream(rocm_torch.current).arguments == (handle, 0)
    with refused("invalid_argument", TypeError, "no HIP stream"):
        as_torch_stream(ndcopy.Stream("host"))
