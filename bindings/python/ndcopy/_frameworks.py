"""The current streams of the frameworks, and the reader of JAX's arrays.

No framework is imported until the user has imported it.
"""

import sys
from typing import Any

from ndcopy._description import Description
from ndcopy._devices import torch_backend
from ndcopy._dlpack import read_dlpack
from ndcopy._errors import bad_type, bad_value
from ndcopy._streams import StreamArgument
from ndcopy._torch import current_stream


def current_streams(index: int, is_hip: bool = False) -> list[int]:
    """The handles of the streams of a CUDA or HIP device on which frameworks are queueing work."""
    handles = []
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized() and is_hip == (torch_backend() == "hip"):
        handles.append(current_stream(torch, index))
    if not is_hip and (cupy := sys.modules.get("cupy")):
        handles.append(cupy.cuda.get_current_stream(index).ptr)
    return handles or [0]


def read_jax(array: Any, stream: StreamArgument, writing: bool) -> Description:
    """JAX's DLPack does not say that its arrays are immutable."""
    if writing:
        raise bad_value(
            "the destination is a JAX array, which is read-only; use "
            "`jax.dlpack.from_dlpack(ndcopy.to(source, device))`"
        )
    if isinstance(array, sys.modules["jax"].core.Tracer):
        raise bad_type("a traced JAX array has no memory; copy it outside of `jit`")
    if len(array.devices()) != 1:
        raise bad_value("the JAX array is on several devices; copy each of its shards")
    return read_dlpack(array, stream, writing)
