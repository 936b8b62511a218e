"""`copy` and `copy_async`."""

from typing import Any, Unpack

from ndcopy import _core, _dispatch
from ndcopy._core import Event
from ndcopy._options import Options


def copy(dst: Any, src: Any, *, stream: Any = None, **options: Unpack[Options]) -> None:
    """Makes each element of `dst` that of `src`, converted to its type, and writes no other byte.

    `src` broadcasts as in `numpy.copyto`. Arrays that share memory behave as if `src` were read
    first. The copy follows the earlier work of `stream`, or else of the arrays' frameworks'
    current streams, and returns when the data has landed. A refusal has written nothing.

    The options, which every call that copies takes:

    - `conjugate=False`: conjugate complex values on the way.
    - `alpha=1`, `beta=0`: make `dst = alpha * src + beta * dst`. A `beta` of 0 does not read `dst`.
    - `scale=None`, `bias=None`: make `dst = src * scale + bias`. Each is a number, or an array that
      broadcasts to `dst`, on the host or on either side's device.
    - `saturate=False`: give a floating-point `dst` its largest finite value on overflow.
    - `skip_negative=False`: take a negative index as padding, and copy nothing for it.
    - `any_order=False`: let a scatter apply the updates of a repeated index in any order.
    - `dma_only=False`: let no kernel touch host memory.
    - `max_sms=0`: the most SMs that each kernel may occupy; 0 lets the planner choose.
    - `threads=0`: the most host threads to use; 0 means `get_threads()`.
    - `chunk_bytes=0`: the most bytes in one chunk of a transfer; 0 lets the planner choose.
    """
    if not ((tracer := _dispatch.tracer) and tracer.copy(dst, src, stream, options)):
        _core.copy(dst, src, stream, options, True)


def copy_async(dst: Any, src: Any, *, stream: Any = None, **options: Unpack[Options]) -> Event:
    """Queues a `copy`, and keeps both arrays alive until the returned event has passed.

    Both arrays are read and written in stream order, pageable ones too. Without `stream`, later
    work on the frameworks' current streams follows the copy; the CPU must wait for the event. A
    copy within the host is then done before the call returns.
    """
    if (tracer := _dispatch.tracer) and (event := tracer.copy(dst, src, stream, options)):
        return event
    return _core.copy(dst, src, stream, options, False)
