"""`copy` and `copy_async`."""

from functools import partial
from typing import Any

from numpy import ndarray

from ndcopy import _core
from ndcopy._dtypes import NUMBERS, require_copyable
from ndcopy._events import Event
from ndcopy._frameworks import SHORT_WAYS
from ndcopy._operand import Operand
from ndcopy._ordering import Work, note_write, run, run_async, sole_stream
from ndcopy._readers import read
from ndcopy._streams import as_given


def copy_work(dst: Operand, src: Operand, conjugate: bool) -> Work:
    require_copyable(dst.dtype, src.dtype, conjugate)
    return partial(_core.copy, dst.view, src.view, bool(conjugate))


def copy(dst: Any, src: Any, *, conjugate: bool = False, stream: Any = None) -> None:
    """Makes each element of `dst` that of `src`, converted to its type, and writes no other byte.

    `src` broadcasts as in `numpy.copyto`. Arrays that share memory behave as if `src` were read
    first. The copy follows the earlier work of `stream`, or else of the arrays' frameworks'
    current streams, and returns when the data has landed. A refusal has written nothing.
    """
    if type(dst) is ndarray and type(src) is ndarray and stream is None:
        # Nothing needs ordering here, and a small copy would spend most of its time on that.
        new, old = NUMBERS.get(dst.dtype), NUMBERS.get(src.dtype)
        if new and old and _core.copy_on_host(dst, new, src, old, bool(conjugate)):
            return
    if type(dst) is type(src) and stream is None:
        short_way = SHORT_WAYS.get(type(dst))
        if short_way and short_way(dst, src):
            return
    given = None if stream is None else as_given(stream)
    target, source = read(dst, given, True), read(src, given, False)
    if given is None and (sole := sole_stream(target, source)):
        # The usual case, in fewer steps: the GPU idles until this call.
        require_copyable(target.dtype, source.dtype, conjugate)
        _core.copy(target.view, source.view, bool(conjugate), sole._native, True)
        note_write(target)
    else:
        run(copy_work(target, source, conjugate), (target, source), given)


def copy_async(dst: Any, src: Any, *, conjugate: bool = False, stream: Any = None) -> Event:
    """Queues a `copy`, and keeps both arrays alive until the returned event has passed.

    Both arrays are read and written in stream order, pageable ones too. Without `stream`, later
    work on the frameworks' current streams follows the copy; the CPU must wait for the event. A
    copy within the host is then done before the call returns.
    """
    given = as_given(stream)
    target, source = read(dst, given, True), read(src, given, False)
    return run_async(copy_work(target, source, conjugate), (target, source), given)
