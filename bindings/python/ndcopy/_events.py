"""Events, and the references that they hold for a copy in flight."""

import contextlib
import os
import threading
import time
from collections import deque

from ndcopy import _core
from ndcopy._errors import Error, bad_type

# How long an array may outlive its copy if nothing waits for the event. At this rate the thread
# that looks takes the GIL too seldom to be felt.
_POLL_SECONDS = 0.01


class Event:
    """A point in a stream. One that `copy_async` returns holds the arrays until it has passed."""

    __module__ = "ndcopy"
    __slots__ = ("_kept", "_native")

    def __init__(self) -> None:
        """An event that has already happened."""
        self._native = _PASSED
        self._kept: object = None

    @classmethod
    def _of(cls, native: _core.Event) -> "Event":
        event = cls()
        event._native = native
        return event

    def ready(self) -> bool:
        """Whether the stream has passed the event. Does not wait."""
        if not self._native.ready():
            return False
        self._kept = None
        return True

    def wait(self) -> None:
        """Blocks until the stream has passed the event."""
        self._native.wait()
        self._kept = None

    def seconds_since(self, earlier: "Event") -> float:
        """Waits for both events, which must be from one device's `record(timing=True)`."""
        return self._native.seconds_since(native_event(earlier))


_PASSED = _core.Event()


def native_event(event: object) -> _core.Event:
    if not isinstance(event, Event):
        raise bad_type(f"{event!r} is not an ndcopy.Event; use one from `record` or `copy_async`")
    return event._native


def _is_over(event: Event) -> bool:
    try:
        return event._native.ready()
    except Error:
        # The context is lost, and its work with it. The user's next call reports that.
        return True


class _InFlight:
    """Holds events until they pass, whether or not the caller does.

    References may not be dropped in a driver's callback, so a thread polls while there are events.
    It is no daemon: the interpreter must not free an array under a copy when it exits.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._events: deque[Event] = deque()
        # Reentrant, because the garbage collector can run code that makes another copy.
        self._lock = threading.RLock()
        self._polling = False

    def add(self, event: Event) -> None:
        with self._lock:
            self._events.append(event)
            start, self._polling = not self._polling, True
        if start:
            self._start()
        else:
            # Two looks for each new event, so that a loop of copies frees as fast as it allocates.
            self._sweep(2)

    def _start(self) -> None:
        if threading.main_thread().is_alive():
            with contextlib.suppress(RuntimeError):
                return threading.Thread(target=self._poll, name="ndcopy", daemon=False).start()
        # The interpreter is exiting and would wait for no new thread, or there is none to be had.
        return self._poll()

    def _sweep(self, count: int) -> None:
        for _ in range(count):
            with self._lock:
                if not self._events:
                    return
                event = self._events[0]
                if not _is_over(event):
                    self._events.rotate(-1)
                    continue
                self._events.popleft()
            event._kept = None  # Outside the lock: freeing memory may wait for a device.

    def _poll(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            self._sweep(len(self._events))
            with self._lock:
                if not self._events:
                    self._polling = False
                    return


_in_flight = _InFlight()
os.register_at_fork(after_in_child=_in_flight.forget)


def keep_until(event: Event, kept: object) -> None:
    """Holds `kept` until `event` has passed."""
    if not event.ready():
        event._kept = kept
        _in_flight.add(event)
