"""Puts work on a stream, in order with whatever else uses its arrays.

Each array may bring streams of its own. The work runs on the given stream, or else on the first of
those. It waits for the others, and if the call does not block, they then wait for it.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import TypeAlias

from ndcopy import _core
from ndcopy._devices import HOST, cuda_device
from ndcopy._errors import OutOfBoundsError
from ndcopy._events import Event, keep_until
from ndcopy._operand import Operand
from ndcopy._streams import HOST_STREAM, Given, Stream, borrowed

# Calls the library with a stream and whether to block.
Work: TypeAlias = Callable[[_core.Stream, bool], None]


def _stream_at(handle: int, operands: Sequence[Operand]) -> Stream:
    device = next((each.device for each in operands if each.device is not HOST), None)
    return borrowed(device or cuda_device(0), handle)


def _to_follow(operands: Sequence[Operand], given: Given) -> tuple[list[Stream], list[Event]]:
    """Each stream and event comes once, and the stream to run on first."""
    streams: list[Stream] = []
    events: list[Event] = []
    if given is not None:
        streams.append(given if isinstance(given, Stream) else _stream_at(given, operands))
    for operand in operands:
        if given is None:
            for stream in operand.current:
                if stream not in streams:
                    streams.append(stream)
            if operand.in_flight:
                events += operand.in_flight
        if operand.promised is not None and operand.promised not in streams:
            streams.append(operand.promised)
    return streams or [HOST_STREAM], list(dict.fromkeys(events)) if events else events


def sole_stream(dst: Operand, src: Operand) -> Stream | None:
    """The stream for a copy that is given none, if there is nothing else to follow."""
    if dst.promised or src.promised or dst.in_flight or src.in_flight:
        return None
    streams = dst.current if dst.current == src.current else dst.current + src.current
    if not streams:
        return HOST_STREAM
    return streams[0] if len(streams) == 1 else None


def _follow(streams: list[Stream], events: list[Event]) -> None:
    stream, *others = streams
    for event in [*events, *(other.record() for other in others)]:
        stream.wait(event)


def _capturing(streams: list[Stream]) -> Stream | None:
    """A graph may not wait for work outside it, nor may its events be asked about."""
    return next((each for each in streams if each._handle and each._native.is_capturing()), None)


def note_write(operand: Operand) -> None:
    if operand.on_write is not None:
        operand.on_write(operand.owner)


def _submit(work: Work, operands: Sequence[Operand], stream: Stream, blocking: bool) -> None:
    try:
        work(stream._native, blocking)
    except OutOfBoundsError:
        # A bad index on a device is found once the other places have been written.
        for operand in operands:
            note_write(operand)
        raise
    for operand in operands:
        note_write(operand)


def _note_in_flight(operands: Sequence[Operand], event: Event, followed: list[Event]) -> None:
    """Adds `event`, which stands for those that it followed, and drops some that have passed."""
    covered = set(followed)
    for operand in operands:
        in_flight = operand.in_flight
        if in_flight is None or event in in_flight[-1:]:
            continue
        in_flight.append(event)
        stale = covered.intersection(in_flight) if covered else ()
        for earlier in [*stale, *(each for each in in_flight[:2] if each.ready())]:
            with contextlib.suppress(ValueError):
                in_flight.remove(earlier)


def run(work: Work, operands: Sequence[Operand], given: Given) -> None:
    """Returns when the work is done."""
    streams, events = _to_follow(operands, given)
    stream = streams[0]
    if events or len(streams) > 1:
        if capturing := _capturing(streams):
            stream = capturing  # The library refuses it.
        else:
            _follow(streams, events)
    _submit(work, operands, stream, True)


def run_async(work: Work, operands: Sequence[Operand], given: Given) -> Event:
    """Queues the work, and keeps it and the operands alive until the returned event has passed."""
    streams, events = _to_follow(operands, given)
    if capturing := _capturing(streams):
        _submit(work, operands, capturing, False)
        return Event()
    stream, *others = streams
    _follow(streams, events)
    _submit(work, operands, stream, False)
    event = stream.record()
    keep_until(event, (stream, work, [operand.owner for operand in operands]))
    for other in others:
        other.wait(event)
    _note_in_flight(operands, event, events)
    return event
