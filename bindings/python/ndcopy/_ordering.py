"""Puts work on a stream, in order with whatever else uses its arrays.

Each array may bring streams of its own. The work runs on the given stream, or else on the first of
those. It waits for the others, and if the call does not block, they then wait for it.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from ndcopy import _core
from ndcopy._devices import HOST, cuda_device
from ndcopy._events import Event, keep_until
from ndcopy._operand import Operand
from ndcopy._streams import HOST_STREAM, Given, Stream, borrowed

# Calls the library with a stream and whether to block.
Work: TypeAlias = Callable[[_core.Stream, bool], None]


def _streams_of(operands: Sequence[Operand], given: Given) -> list[Stream]:
    """Each once, and the one to run on first."""
    if isinstance(given, int):
        device = next((each.device for each in operands if each.device is not HOST), None)
        given = borrowed(device or cuda_device(0), given)
    streams = [] if given is None else [given]
    for operand in operands:
        for stream in operand.current if given is None else ():
            if stream not in streams:
                streams.append(stream)
    for operand in operands:
        if operand.promised is not None and operand.promised not in streams:
            streams.append(operand.promised)
    return streams or [HOST_STREAM]


def _follow(operands: Sequence[Operand], streams: list[Stream], given: Given) -> None:
    stream, *others = streams
    for other in others:
        stream._native.wait(other._native.record(False))
    if given is None:
        for operand in operands:
            for event in tuple(operand.in_flight or ()):
                stream.wait(event)


def _capturing(streams: list[Stream]) -> Stream | None:
    """A graph may not wait for work outside it, nor may its events be asked about."""
    return next((each for each in streams if each._handle and each._native.is_capturing()), None)


def _note_write(dst: Operand) -> None:
    if dst.on_write is not None:
        dst.on_write(dst.owner)


def _note_in_flight(events: list[Event], event: Event) -> None:
    events.append(event)
    # From the front only, so that a long queue is not asked about again for each copy.
    while (first := events[:1]) and first[0].ready():
        try:
            events.remove(first[0])
        except ValueError:  # Another thread was faster.
            return


def run(work: Work, operands: Sequence[Operand], given: Given) -> None:
    """Returns when the work is done. The first operand is the destination."""
    streams = _streams_of(operands, given)
    if len(streams) > 1 or any(operand.in_flight for operand in operands):
        if capturing := _capturing(streams):
            streams = [capturing]  # The library refuses it.
        else:
            _follow(operands, streams, given)
    work(streams[0]._native, True)
    _note_write(operands[0])


def run_async(work: Work, operands: Sequence[Operand], given: Given) -> Event:
    """Queues the work, and keeps the operands alive until the returned event has passed."""
    streams = _streams_of(operands, given)
    if capturing := _capturing(streams):
        work(capturing._native, False)
        _note_write(operands[0])
        return Event()
    stream, *others = streams
    _follow(operands, streams, given)
    work(stream._native, False)
    event = stream.record()
    keep_until(event, (stream, [operand.owner for operand in operands]))
    for other in others:
        other.wait(event)
    for operand in operands:
        if operand.in_flight is not None:
            _note_in_flight(operand.in_flight, event)
    _note_write(operands[0])
    return event
