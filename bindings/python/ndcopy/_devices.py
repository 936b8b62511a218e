"""Devices, by name."""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ndcopy import _core
from ndcopy._errors import bad_type

_NVIDIA_DRIVER = Path("/dev/nvidiactl")
_CUDA_MODULE = Path(__file__).parent / "lib" / "libndcopy_cuda.so"


class _OpenedOnFirstUse:
    """A `cached_property` without Python 3.11's lock, which a forked child may inherit held.

    Two threads that open one device get the same device, so no lock is needed.
    """

    def __get__(self, device: "Device", _owner: type) -> _core.Device:
        if device is None:  # Tools such as `help` read the attributes of the class.
            return self
        native = device.__dict__["_native"] = _core.open_device(device._name)
        return native


class Device:
    """The host or one GPU, in its primary context. There is one object for each device."""

    __module__ = "ndcopy"

    _known: dict[str, "Device"] = {}  # noqa: RUF012
    _name: str
    _description: str | None
    _backend: str
    _index: int
    _native = _OpenedOnFirstUse()

    def __new__(cls, name: Any = "host") -> "Device":
        """Opens "host" (or "cpu"), a name like "cuda:0", or a PyTorch, CuPy or JAX device."""
        if isinstance(name, Device):
            return name
        text = name if isinstance(name, str) else _name_of(name)
        if text not in cls._known:
            opened = _core.open_device("host" if text in ("cpu", "cpu:0") else text)
            cls._known[text] = cls._listed(opened.name())
        return cls._known[text]

    @classmethod
    def _listed(cls, name: str, description: str | None = None) -> "Device":
        """A device that is known to exist. It gets its context when it is first used."""
        device = object.__new__(cls)
        device._name = name
        device._description = description
        device._backend, _, index = name.partition(":")
        device._index = int(index or 0)
        return cls._known.setdefault(name, device)

    @property
    def name(self) -> str:
        """Such as "host" or "cuda:0"."""
        return self._name

    @property
    def description(self) -> str:
        """The hardware, in words."""
        return self._description or self._native.description()

    @property
    def is_host(self) -> bool:
        """Whether this is the host and not a GPU."""
        return self is HOST

    def __str__(self) -> str:
        return self._name

    def __repr__(self) -> str:
        return f"ndcopy.Device({self._name!r})"

    def __reduce__(self) -> tuple[type["Device"], tuple[str]]:
        return Device, (self._name,)


def torch_backend() -> str:
    """The back end of the devices that PyTorch calls "cuda". A build for ROCm has AMD's there."""
    version = getattr(sys.modules.get("torch"), "version", None)
    return "hip" if getattr(version, "hip", None) else "cuda"


def _name_of(device: Any) -> str:
    package = type(device).__module__.partition(".")[0]
    if package == "torch":
        if str(device) == "cuda":
            import torch

            return f"{torch_backend()}:{torch.cuda.current_device()}"
        return str(device).replace("cuda", torch_backend())
    if package == "cupy" and hasattr(device, "id"):
        return f"cuda:{device.id}"
    if package == "jaxlib" and hasattr(device, "platform"):
        backend = "cuda" if device.platform == "gpu" else device.platform
        return "host" if backend == "cpu" else f"{backend}:{device.local_hardware_id}"
    raise bad_type(f"{device!r} is not a device; use 'host' or a name like 'cuda:0'")


HOST = Device._listed("host")


@cache
def cuda_device(index: int) -> Device:
    return Device(f"cuda:{index}")


@cache
def hip_device(index: int) -> Device:
    return Device(f"hip:{index}")


@dataclass(frozen=True)
class BackendStatus:
    """A back end's devices, or why it has none."""

    name: str
    devices: list[Device]
    why_unavailable: str


def backends() -> list[BackendStatus]:
    """Every back end, the host first. Creates no context."""
    return [
        BackendStatus(name, [Device._listed(*entry) for entry in listed], why_unavailable)
        for name, listed, why_unavailable in _core.backends()
    ]


def devices() -> list[Device]:
    """The host, and then every GPU. Creates no context."""
    return [device for backend in backends() for device in backend.devices]


def best_device() -> Device:
    """The first GPU of the first back end that has one, or else the host.

    It warns if it gives the host because the package lacks the module for an NVIDIA GPU.
    """
    name = _core.best_device().name()
    if name == "host" and _NVIDIA_DRIVER.exists() and not _CUDA_MODULE.exists():
        warnings.warn(
            "this machine has NVIDIA's driver, but ndcopy was built without a CUDA toolkit and so "
            "uses the host; install a wheel that has the CUDA module, or build with a toolkit",
            stacklevel=2,
        )
    return Device._listed(name)


def warm_up(device: Any) -> None:
    """Loads kernels and one stream's scratch, so that `copy_async` need not pause for them."""
    _core.warm_up(Device(device)._native)


def release_scratch(device: Any) -> None:
    """Frees the scratch and the pools' cached memory that no work uses. May synchronise the GPU."""
    _core.release_scratch(Device(device)._native)
