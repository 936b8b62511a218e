"""ndcopy inside PyTorch's compiled graphs, autograd and streams. It needs PyTorch 2.8 or later.

Once this module is imported, `ndcopy.copy` and the other calls that copy trace under
`torch.compile`, `torch.export` and `make_fx`, if their arrays are tensors and they name no stream.
"""

from typing import Any

import torch
from torch.autograd import forward_ad

from ndcopy import _dispatch, _operators
from ndcopy._array import Order, is_column_major
from ndcopy._devices import torch_backend
from ndcopy._errors import bad_type, bad_value
from ndcopy._streams import Stream, as_stream, as_torch_stream
from ndcopy._tracer import TorchTracer, is_tracing

__all__ = ["from_torch_stream", "to", "to_torch_stream"]

_dispatch.tracer = TorchTracer()


def to(
    tensor: torch.Tensor,
    device: Any = None,
    dtype: torch.dtype | None = None,
    order: Order = "C",
    *,
    pinned: bool = False,
) -> torch.Tensor:
    """A new dense tensor from PyTorch's allocator, with the values of `tensor`.

    It has a gradient, as `Tensor.to` has. Between CUDA tensors the copy is queued on the current
    stream. Any other has landed when the call returns. With `pinned`, the device must be the CPU.
    """
    if not isinstance(tensor, torch.Tensor):
        raise bad_type(f"a {type(tensor).__name__} is no tensor; use `ndcopy.to` for other arrays")
    if not (dtype is None or isinstance(dtype, torch.dtype)):
        raise bad_type(f"{dtype!r} is not one of PyTorch's types; use one such as `torch.bfloat16`")
    if device is None:
        device = "cpu" if pinned else tensor.device
    name = getattr(device, "name", device)
    if isinstance(name, str) and name.startswith("hip") and torch_backend() == "hip":
        name = name.replace("hip", "cuda")
    target = torch.device("cpu" if name == "host" else name)
    if pinned and target.type != "cpu":
        raise bad_value(f"memory on {target} cannot be pinned; ask for the CPU")
    arguments = (tensor, target, dtype or tensor.dtype, is_column_major(order), pinned)
    if is_tracing():
        return _operators.to(*arguments)
    primal, tangent = forward_ad.unpack_dual(tensor)
    if tangent is not None and (dtype is None or dtype.is_floating_point or dtype.is_complex):
        primal, tangent = (to(x, target, dtype, order, pinned=pinned) for x in (primal, tangent))
        return forward_ad.make_dual(primal, tangent)
    if tensor.requires_grad and torch.is_grad_enabled():
        return _operators.to(*arguments)
    return _operators.allocate_and_copy(*arguments)


def to_torch_stream(stream: Stream) -> torch.cuda.Stream:
    """The same CUDA stream as PyTorch's, for `torch.cuda.stream`. It keeps `stream` alive."""
    return as_torch_stream(stream)


def from_torch_stream(stream: Any) -> Stream:
    """The same stream as ndcopy's, to record events on it or to make it wait for them."""
    return as_stream(stream)
