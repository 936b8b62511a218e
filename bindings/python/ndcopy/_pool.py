"""The pools from which `empty` and `to` take device and pinned memory."""

import operator
from dataclasses import dataclass, fields
from typing import Any, SupportsIndex

from ndcopy import _core
from ndcopy._array import owner_of
from ndcopy._errors import ErrorCode, bad_type, bad_value, error_for

_MAX_BYTES = (1 << 64) - 1


@dataclass(frozen=True, kw_only=True)
class PoolStatistics:
    """Bytes are those of whole blocks. The peaks are since the last `release`."""

    # In arrays or cached.
    held_bytes: int
    # In arrays.
    used_bytes: int
    peak_held_bytes: int
    peak_used_bytes: int
    allocations: int
    # The allocations that no cached block could serve.
    driver_allocations: int


def _as_limit(name: str, value: Any) -> int:
    if value is None:
        return _MAX_BYTES
    try:
        count = operator.index(value)
    except TypeError:
        raise bad_type(f"{name} is {value!r}; use an integer, or None for no limit") from None
    if count < 0:
        raise bad_value(f"{name} is {count}; use 0 or more, or None for no limit")
    return min(count, _MAX_BYTES)


class MemoryPool:
    """The process's cache of a GPU's memory, or of the host memory that is pinned for it."""

    __module__ = "ndcopy"
    __slots__ = ("_native",)

    def __init__(self, device: Any, pinned: bool = False) -> None:
        """The pool from which `empty` takes memory when it is given these two arguments."""
        owner = owner_of(device, bool(pinned))
        if owner.is_host:
            raise error_for(
                ErrorCode.wrong_device, "arrays in ordinary host memory have no pool; name a GPU"
            )
        self._native = _core.MemoryPool.default_of(owner._native, bool(pinned))

    def _set(self, name: str, value: int) -> None:
        settings = self._native.settings()
        setattr(settings, name, value)
        self._native.configure(settings)

    @property
    def max_bytes(self) -> int | None:
        """The most that the pool may hold, in arrays or cached. None means no limit."""
        count = self._native.settings().max_bytes
        return None if count == _MAX_BYTES else count

    @max_bytes.setter
    def max_bytes(self, count: SupportsIndex | None) -> None:
        self._set("max_bytes", _as_limit("max_bytes", count))

    @property
    def max_cached_bytes(self) -> int | None:
        """Before the pool grows, it frees idle blocks until it caches no more than this."""
        count = self._native.settings().max_cached_bytes
        return None if count == _MAX_BYTES else count

    @max_cached_bytes.setter
    def max_cached_bytes(self, count: SupportsIndex | None) -> None:
        self._set("max_cached_bytes", _as_limit("max_cached_bytes", count))

    @property
    def reuses_lent_blocks(self) -> bool:
        """Whether memory that a framework has imported is used again, or freed, after its end."""
        return self._native.settings().reuses_lent_blocks

    @reuses_lent_blocks.setter
    def reuses_lent_blocks(self, reuses: bool) -> None:
        self._set("reuses_lent_blocks", bool(reuses))

    def statistics(self) -> PoolStatistics:
        """What the pool holds now, and has held."""
        native = self._native.statistics()
        return PoolStatistics(
            **{each.name: getattr(native, each.name) for each in fields(PoolStatistics)}
        )

    def release(self) -> int:
        """Frees the cached blocks that no work uses, and returns their bytes.

        May synchronise the device.
        """
        return self._native.release()
