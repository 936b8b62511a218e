"""What the extension's reader of PyTorch's tensors needs from Python.

That is the cases in which a copy of a tensor's memory would crash or lose its meaning, and the
tensors that DLPack's table of C functions cannot describe.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ndcopy import _core
from ndcopy._devices import torch_backend
from ndcopy._errors import Error, ErrorCode, bad_type, bad_value, error_for
from ndcopy._streams import TORCH_STREAMS, remember_torch_stream

# The allocators that honour `Tensor.record_stream`. One that a program plugs in may not.
_STREAM_AWARE_ALLOCATORS = ("native", "cudaMallocAsync")

REQUIRES_GRAD = (
    "the destination requires grad, and autograd cannot follow this copy; make it under "
    "`torch.no_grad()`, or pass `tensor.detach()`"
)


def current_stream(torch: Any, index: int) -> int:
    """The handle of a device's current stream. The public call is slow, as it builds an object."""
    raw: Callable[[int], int] | None = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return raw(index) if raw else int(torch.cuda.current_stream(index).cuda_stream)


def _is_inside_autograd_function(torch: Any) -> bool:
    """`torch.jit.trace` records such a function as one call, which each replay makes again."""
    return not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled()


def has_proxy_mode() -> bool:
    """Whether `make_fx`, or something built on it such as `torch.export`, is recording."""
    module = sys.modules.get("torch.fx.experimental.proxy_tensor")
    if module is None:
        return False
    # The second name is that of older releases of PyTorch.
    get_mode = getattr(module, "get_proxy_mode", None) or module.get_innermost_proxy_mode
    return get_mode() is not None


def _increment_each_version(torch: Any, tensors: Sequence[Any]) -> None:
    for tensor in tensors:
        torch.autograd.graph.increment_version(tensor)


class Torch:
    """The extension uses these methods and attributes by name."""

    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self.forward_ad = torch.autograd.forward_ad
        self.in_jit_trace = torch._C._is_tracing
        self.dispatch_modes = torch._C._len_torch_dispatch_stack
        self.has_function_mode = torch._C._is_torch_function_mode_enabled
        self.is_rocm = torch_backend() == "hip"
        self.current_stream = partial(current_stream, torch)
        # The native function takes a sequence from release 2.5 on.
        self.increment_versions = (
            torch._C._increment_version
            if getattr(torch, "__version__", "") >= "2.5"
            else partial(_increment_each_version, torch)
        )

    def require_no_trace(self) -> None:
        """Refuses to run while a graph is recorded.

        Modes that only watch, such as a counter of operations, lose nothing by missing a copy.
        """
        if (self.in_jit_trace() and not _is_inside_autograd_function(self._torch)) or (
            (self.dispatch_modes() or self.has_function_mode()) and has_proxy_mode()
        ):
            raise bad_value(
                "PyTorch is tracing a graph, which would lack this copy; import `ndcopy.torch` and "
                "pass only tensors and no stream, or call ndcopy inside a `torch.library.custom_op`"
            )

    def layout_of(self, tensor: Any) -> tuple[int, tuple[int, ...], tuple[int, ...], int]:
        """The address, the shape, the strides, and the index of the CUDA device or else -1."""
        if not (tensor.is_cuda or tensor.is_cpu):
            raise error_for(
                ErrorCode.wrong_device,
                f"no back end takes a tensor on {tensor.device}; move it to the CPU or to CUDA",
            )
        try:
            layout = tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.get_device()
            storage = tensor.untyped_storage()
        except RuntimeError as error:
            raise bad_type(
                "the tensor is sparse or nested, or has no memory of its own; pass a plain one"
            ) from error
        # The shape of such a tensor need not be made of integers.
        if not _core.has_memory(storage) and tensor.numel():
            raise self.outside_storage(tensor, False, 0)
        return layout

    def require_no_grad(self) -> None:
        if self._torch.is_grad_enabled():
            raise bad_value(REQUIRES_GRAD)

    def outside_storage(self, tensor: Any, has_memory: bool, nbytes: int) -> Error:
        if not has_memory:
            return bad_value(
                f"the {type(tensor).__name__} has no memory: it wraps other tensors, is fake, or "
                "its storage was freed; pass a plain tensor that holds the values, as from "
                "`to_local()` or `wait()`"
            )
        return bad_value(
            f"the tensor of shape {tuple(tensor.shape)}, strides {tensor.stride()} and offset "
            f"{tensor.storage_offset()} reaches past the {nbytes} B of its storage; resize the "
            "storage to hold it again"
        )

    def require_no_tangent(self, tensor: Any) -> None:
        if self.forward_ad.unpack_dual(tensor).tangent is not None:
            raise bad_value(
                "the destination has a forward-mode tangent, and autograd cannot follow this copy; "
                "pass `tensor.detach()`, and copy the tangent too"
            )

    def record_stream(self, tensor: Any, storage: Any, handle: int) -> bool:
        """Has PyTorch's allocator keep the storage from other use until a stream has passed it.

        Returns false if it cannot, and then ndcopy must keep the tensor itself. A storage that
        cannot be resized, such as one from `from_dlpack`, is not the allocator's.
        """
        cuda = self._torch.cuda
        if (
            type(tensor) is not self._torch.Tensor
            or tensor.untyped_storage() is not storage
            or not storage.resizable()
            or cuda.get_allocator_backend() not in _STREAM_AWARE_ALLOCATORS
            or self.dispatch_modes()
        ):
            return False
        key = tensor.get_device(), handle
        if key not in TORCH_STREAMS:
            remember_torch_stream(cuda.default_stream(key[0]))
            remember_torch_stream(cuda.current_stream(key[0]))
        if (stream := TORCH_STREAMS.get(key)) is not None:
            tensor.record_stream(stream)
        return stream is not None


def reader(torch: Any, kind: type) -> _core.Reader:
    """Any other subclass of `Tensor` is asked for its attributes, since it may redefine them."""
    table = getattr(kind, "__dlpack_c_exchange_api__", None)
    is_plain = table is not None and kind in (torch.Tensor, torch.nn.Parameter)
    return _core.TorchReader(Torch(torch), table if is_plain else None)
