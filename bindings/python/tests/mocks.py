"""Arrays that speak one protocol each, over memory that the test owns."""

import ctypes
from functools import cache
from types import SimpleNamespace

import numpy as np

import ndcopy


def address_of(memory):
    if isinstance(memory, ndcopy.Array) and not memory.device.is_host:
        if memory.device.name.startswith("cuda"):
            return memory.__cuda_array_interface__["data"][0]
        capsule = memory.__dlpack__(max_version=(1, 1))
        return inside(capsule).tensor.data
    return np.asarray(memory).ctypes.data


class CudaArray:
    """By default, all of `memory` as it is."""

    def __init__(self, memory, offset=0, read_only=False, **entries):
        self.memory = memory
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (address_of(memory) + offset, read_only),
            "shape": memory.shape,
            "typestr": memory.dtype.str,
            **entries,
        }


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class DLManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


VERSIONED = b"dltensor_versioned"
new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def inside(capsule):
    return DLManagedTensorVersioned.from_address(_capsule_pointer(capsule, VERSIONED))


class DLPackArray:
    """By default, all of `memory` as float32. `requests` lists the arguments of `__dlpack__`."""

    def __init__(self, memory, shape=None, strides=None, flags=0, major=1, **fields):
        self.memory = memory
        self.requests = []
        shape = memory.shape if shape is None else shape
        on_gpu = isinstance(memory, ndcopy.Array) and not memory.device.is_host
        usual = {"device_type": 2 if on_gpu else 1, "code": 2, "bits": 32, "lanes": 1}
        tensor = DLTensor(
            data=address_of(memory),
            ndim=len(shape),
            shape=(ctypes.c_int64 * len(shape))(*shape),
            strides=strides and (ctypes.c_int64 * len(shape))(*strides),
            **usual | fields,
        )
        self.managed = DLManagedTensorVersioned(major=major, flags=flags, tensor=tensor)

    def __dlpack_device__(self):
        return self.managed.tensor.device_type, self.managed.tensor.device_id

    def __dlpack__(self, **request):
        self.requests.append(request)
        return new_capsule(ctypes.addressof(self.managed), VERSIONED, None)


class OldDLPackArray:
    """Takes none of the keywords of DLPack 1, and so exports a capsule without a version."""

    def __init__(self, array):
        self.array = array
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@cache
class TorchType:
    """NumPy takes it for its `dtype`."""

    def __init__(self, dtype):
        self.dtype, self.is_complex = dtype, dtype.kind == "c"


def fake_torch(stream):
    """As much of PyTorch as ndcopy uses, for dense tensors, with `stream` as the current one."""

    class Tensor(SimpleNamespace):
        def __init__(self, memory, conj=False, neg=False, requires_grad=False):
            address = address_of(memory)
            storage = SimpleNamespace(data_ptr=lambda: address, nbytes=lambda: memory.nbytes)
            super().__init__(
                memory=memory,
                requires_grad=requires_grad,
                is_cuda=True,
                device=SimpleNamespace(index=0),
                get_device=lambda: 0,
                dtype=TorchType(memory.dtype),
                shape=memory.shape,
                stride=lambda: tuple(step // memory.dtype.itemsize for step in memory.strides),
                data_ptr=lambda: address,
                untyped_storage=lambda: storage,
                storage_offset=lambda: 0,
                numel=lambda: memory.size,
                is_conj=lambda: conj,
                is_neg=lambda: neg,
            )

    def current_stream(_index):
        return SimpleNamespace(cuda_stream=stream.native)

    return SimpleNamespace(
        Tensor=Tensor,
        is_grad_enabled=lambda: True,
        _C=SimpleNamespace(
            _is_tracing=lambda: False,
            _len_torch_dispatch_stack=lambda: 0,
            _is_torch_function_mode_enabled=lambda: False,
        ),
        cuda=SimpleNamespace(is_initialized=lambda: True, current_stream=current_stream),
        autograd=SimpleNamespace(
            graph=SimpleNamespace(increment_version=lambda _tensor: None),
            forward_ad=SimpleNamespace(_current_level=-1),
        ),
    )


def fake_cupy(stream):
    """As much of CuPy as ndcopy uses, with `stream` as the current one."""

    class Ndarray(SimpleNamespace):
        def __init__(self, memory):
            super().__init__(
                memory=memory,
                device=SimpleNamespace(id=0),
                data=SimpleNamespace(ptr=address_of(memory)),
                dtype=memory.dtype,
                shape=memory.shape,
                strides=memory.strides,
            )

    def current_stream(_index):
        return SimpleNamespace(ptr=stream.native)

    return SimpleNamespace(ndarray=Ndarray, cuda=SimpleNamespace(get_current_stream=current_stream))
