"""Copies any strided N-d array to any other, across host and GPU memory.

`copy(dst, src)` takes NumPy, PyTorch, CuPy and JAX arrays in any mix. The destination comes first.
"""

from ndcopy import _core
from ndcopy._array import Array, empty, to
from ndcopy._copy import copy, copy_async
from ndcopy._devices import (
    BackendStatus,
    Device,
    backends,
    best_device,
    devices,
    release_scratch,
    warm_up,
)
from ndcopy._errors import Error, ErrorCode
from ndcopy._events import Event
from ndcopy._fill import fill, fill_async
from ndcopy._plan import Explanation, Plan, explain
from ndcopy._streams import Stream

__version__: str = _core.version

__all__ = [
    "Array",
    "BackendStatus",
    "Device",
    "Error",
    "ErrorCode",
    "Event",
    "Explanation",
    "Plan",
    "Stream",
    "backends",
    "best_device",
    "copy",
    "copy_async",
    "devices",
    "empty",
    "explain",
    "fill",
    "fill_async",
    "release_scratch",
    "to",
    "warm_up",
]
