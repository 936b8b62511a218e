"""Streams: ndcopy's own, and borrowed ones."""

import sys
from functools import lru_cache
from typing import Any, TypeAlias

from ndcopy import _core
from ndcopy._core import Event
from ndcopy._devices import HOST, Device, cuda_device, hip_device, torch_backend
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for

# What CUDA, DLPack and the CUDA array interface call the legacy default stream.
LEGACY_HANDLE = 1


class Stream:
    """A queue of work that runs in order."""

    __module__ = "ndcopy"
    __slots__ = ("__weakref__", "_device", "_handle", "_native")

    def __init__(self, device: Any) -> None:
        """A new stream, which does not synchronise with the default one."""
        self._device = Device(device)
        self._native = _core.Stream.create(self._device._native)
        self._handle = self._native.handle()

    @staticmethod
    def borrow(device: Any, native: int) -> "Stream":
        """Wraps the address of a `cudaStream_t` or `hipStream_t`, which the caller keeps valid."""
        return borrowed(Device(device), checked_handle(native))

    @staticmethod
    def default_of(device: Any) -> "Stream":
        """CUDA's legacy default stream. The host's default stream works inside each call."""
        return borrowed(Device(device), 0)

    @staticmethod
    def per_thread(device: Any) -> "Stream":
        """CUDA's per-thread default stream: that of whichever thread makes a call."""
        opened = Device(device)
        return Stream._of(opened, _core.Stream.per_thread(opened._native))

    @classmethod
    def _of(cls, device: Device, native: _core.Stream) -> "Stream":
        stream = object.__new__(cls)
        stream._device = device
        stream._native = native
        stream._handle = native.handle()
        return stream

    @property
    def device(self) -> Device:
        """Whose stream it is."""
        return self._device

    @property
    def native(self) -> int:
        """The address of the `cudaStream_t`; 0 for the default stream and on the host."""
        return self._handle

    def synchronize(self) -> None:
        """Blocks until the work queued so far is done, and raises if any of it failed.

        Ctrl-C ends the wait, not the work.
        """
        _core.synchronize(self._native)

    def record(self, *, timing: bool = False) -> Event:
        """Marks the end of the work queued so far."""
        return _core.record(self._native, bool(timing))

    def wait(self, event: Any) -> None:
        """Makes later work wait for an `Event` or a `torch.cuda.Event`, but not the caller."""
        if _is_torch_event(event):
            if event.device is None:
                return  # It has never been recorded.
            relay = self if self._device._backend == torch_backend() else Stream(event.device)
            event.wait(as_torch_stream(relay))
            if relay is self:
                return
            event = relay.record()
        _core.stream_wait(self._native, event)

    def __cuda_stream__(self) -> tuple[int, int]:
        if self._device._backend != "cuda":
            raise bad_type(f"a stream of {self._device} is no CUDA stream; make one on 'cuda:0'")
        return 0, self._handle

    def __repr__(self) -> str:
        return f"<ndcopy.Stream {self._handle:#x} of {self._device}>"


# A `stream` argument. A bare CUDA handle does not say which device it belongs to.
StreamArgument: TypeAlias = Stream | int | None


@lru_cache(maxsize=256)
def borrowed(device: Device, handle: int) -> Stream:
    if device._backend == "cuda" and handle == LEGACY_HANDLE:
        return borrowed(device, 0)
    return Stream._of(device, _core.Stream.borrow(device._native, handle))


HOST_STREAM = borrowed(HOST, 0)

# The streams of PyTorch's own that ndcopy has seen, by the index of their device and their handle.
# PyTorch has a fixed number of them, and never destroys one.
TORCH_STREAMS: dict[tuple[int, int], Any] = {}


def remember_torch_stream(stream: Any) -> Stream:
    """Takes a `torch.cuda.Stream`. One that wraps a stream of others has its handle as its id."""
    index, handle = stream.device.index, stream.cuda_stream
    if not handle or getattr(stream, "stream_id", handle) != handle:
        TORCH_STREAMS[index, handle] = stream
    return borrowed((hip_device if torch_backend() == "hip" else cuda_device)(index), handle)


def _is_torch_event(event: object) -> bool:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    return isinstance(event, getattr(cuda, "Event", ()))


def as_torch_stream(stream: Stream) -> Any:
    """The same stream as a `torch.cuda.Stream`, which keeps it alive."""
    if stream.device._backend != (backend := torch_backend()):
        raise bad_type(
            f"a stream of {stream.device} is no {backend.upper()} stream; make one on '{backend}:0'"
        )
    cuda, index, handle = sys.modules["torch"].cuda, stream.device._index, stream._handle
    if not handle:
        return cuda.default_stream(index)
    external = cuda.ExternalStream(handle, index)
    external._ndcopy_owner = stream
    return external


def checked_handle(handle: object) -> int:
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise bad_type(
            f"{handle!r} is not a stream; use an ndcopy, PyTorch or CuPy stream, or the address "
            "of a CUDA stream"
        )
    if not 0 <= handle < 1 << 64:
        raise bad_value(f"{handle} is not the address of a stream; use 0 for the default one")
    return handle


def _generic_torch_stream(stream: Any) -> Stream:
    """Takes a `torch.Stream`, which may be of any kind of device and has no `cuda_stream`."""
    if stream.device.type == "cpu":
        return HOST_STREAM
    if stream.device.type != "cuda":
        raise error_for(
            ErrorCode.wrong_device,
            f"no back end takes a stream of {stream.device}; use one of the CPU or of CUDA",
        )
    of_cuda = sys.modules["torch"].cuda.Stream(
        stream_id=stream.stream_id, device_index=stream.device_index, device_type=stream.device_type
    )
    return remember_torch_stream(of_cuda)


def as_stream_argument(stream: Any) -> StreamArgument:
    if stream is None or isinstance(stream, Stream):
        return stream
    if hasattr(stream, "cuda_stream"):  # PyTorch's
        return remember_torch_stream(stream)
    if isinstance(stream, getattr(sys.modules.get("torch"), "Stream", ())):
        return _generic_torch_stream(stream)
    if getattr(stream, "device_id", -1) >= 0 and hasattr(stream, "ptr"):  # CuPy's
        return borrowed(cuda_device(stream.device_id), stream.ptr)
    if hasattr(stream, "__cuda_stream__"):
        return checked_handle(stream.__cuda_stream__()[1])
    return checked_handle(getattr(stream, "ptr", stream))


def as_stream(stream: Any) -> Stream:
    """Takes what a `stream` argument does. A bare handle is taken to be of the first GPU."""
    found = as_stream_argument(stream)
    return found if isinstance(found, Stream) else borrowed(cuda_device(0), checked_handle(found))


def native_stream(stream: Any) -> _core.Stream:
    return as_stream(stream)._native
