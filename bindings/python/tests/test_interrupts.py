"""However a call ends, its arrays outlive its work. Ctrl-C ends a wait."""

import contextlib
import gc
import itertools
import signal
import sys
import weakref

import async_calls
import numpy as np
import pytest
from async_calls import CALLS, COUNT, VALUE
from mocks import CudaArray
from numpy.testing import assert_array_equal

import ndcopy
from support import counting, eventually, on_host, run_python, stays_pending


def is_interrupted_at(step, function, *arguments, **keywords):
    """Raises `KeyboardInterrupt` in the function, at the start or end of its `step`th inner call.

    Those are the places where Python runs a signal handler. Returns false if there are fewer.
    """
    steps = itertools.count()

    def count(frame, _event, _argument):
        if frame.f_globals["__name__"].startswith("ndcopy") and next(steps) == step:
            raise KeyboardInterrupt

    gc.disable()  # A destructor would swallow the interrupt.
    sys.setprofile(count)
    try:
        function(*arguments, **keywords)
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        gc.enable()
    return next(steps) > step  # A generator that is being closed swallows it too.


@contextlib.contextmanager
def ctrl_c_after(seconds):
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)


def test_a_thousand_interrupts_at_random_moments(device):
    run_python(async_calls.__file__, device.name)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_an_interrupt_at_any_step_keeps_the_arrays_of_queued_work(shut, side, device, call):
    # The memory outlives the views that the calls get, so that a fault is no crash.
    stream, source = ndcopy.Stream(device), np.full(COUNT, VALUE, "f8")
    rows, watched, sources = [], [], []
    with shut(side):
        stream.wait(side.record())
        # The first sweep can miss steps, because a cache that it fills shortens the call.
        for _ in range(2):
            for step in itertools.count():
                rows.append(np.zeros(COUNT))
                dst, src = rows[-1][:], source[:]
                watched.append(weakref.ref(dst))
                sources.append(weakref.ref(src))
                if not is_interrupted_at(step, call, dst, src, stream=stream):
                    break
        del dst, src
        gc.collect()
        kept = [
            dst() is not None and (call is CALLS["fill"] or src() is not None)
            for dst, src in zip(watched, sources, strict=True)
        ]
    stream.synchronize()
    written = [bool(row.any()) for row in rows]
    assert sum(written) > 2, "no interrupt came after the work was queued"
    assert [step for step in range(len(rows)) if written[step] and not kept[step]] == []
    assert eventually(lambda: all(each() is None for each in watched + sources))


@pytest.mark.parametrize("user", ["named stream", "array"])
def test_what_an_interrupted_call_has_queued_is_still_followed(shut, cuda, side, user):
    """The interrupt comes just after the library has taken the work."""
    dst, named = ndcopy.to(np.zeros(4, "f4"), cuda), ndcopy.Stream(cuda)
    src = ndcopy.to(counting(4), cuda)

    def interrupt(frame, event, _argument):
        if event == "return" and frame.f_code.co_name == "copy_async":
            raise KeyboardInterrupt

    with shut(side):
        source = CudaArray(src, stream=named.native) if user == "named stream" else src
        sys.setprofile(interrupt)
        with pytest.raises(KeyboardInterrupt):
            ndcopy.copy_async(dst, source, stream=side)
        if user == "array":
            dst.__dlpack__(stream=named.native)
        assert stays_pending(named.record())
    assert_array_equal(on_host(dst), counting(4))


def test_an_error_after_the_work_is_queued_keeps_its_arrays(shut, cuda, side, pretend):
    def fail(_tensor):
        raise RuntimeError("the framework failed")

    tensor_type, memory = pretend("torch", side), ndcopy.empty(64, "f4", cuda)
    sys.modules["torch"].autograd.graph.increment_version = fail
    values = counting(64)
    src = values[:]
    watched = weakref.ref(src)
    with shut(side):
        with contextlib.suppress(RuntimeError):
            ndcopy.copy_async(tensor_type(memory), src)
        del src
        gc.collect()
        assert watched() is not None
    side.synchronize()
    assert_array_equal(on_host(memory), values)
    assert eventually(lambda: watched() is None)


@pytest.mark.parametrize("waiter", ["event", "stream", "numpy"])
def test_ctrl_c_ends_a_wait_but_not_the_work(shut, side, device, waiter):
    stream, dst = ndcopy.Stream(device), ndcopy.to(np.zeros(4), "host")
    with shut(side):
        stream.wait(side.record())
        event = ndcopy.fill_async(dst, 7, stream=stream)
        wait = {"event": event.wait, "stream": stream.synchronize, "numpy": dst.__array__}[waiter]
        with ctrl_c_after(0.02):
            wait()
    wait()
    assert event.ready()
    assert np.asarray(dst).tolist() == [7] * 4


@pytest.mark.parametrize("how", ["plain", "converting", "stream"])
def test_autograd_hears_of_a_blocking_copy_that_was_interrupted(torch, how):
    src = torch.ones(4, dtype=torch.float64 if how == "converting" else torch.float32)
    stream = ndcopy.Stream("host") if how == "stream" else None
    ndcopy.copy(torch.zeros(4), src)
    for step in itertools.count():
        dst = torch.zeros(4)
        going_on = is_interrupted_at(step, ndcopy.copy, dst, src, stream=stream)
        assert dst._version > 0 or not dst.any()
        if not going_on:
            break
    assert dst.all()


def test_an_interrupted_upload_leaves_a_later_allocation_untouched(torch, gpu, shut, side):
    values = counting(1 << 10)
    ndcopy.copy(torch.zeros(len(values), device="cuda"), values, stream=side)
    for step in itertools.count():
        # The blocks are small, so PyTorch's allocator has them without asking the driver.
        dst = torch.zeros(len(values), device="cuda")
        torch.cuda.synchronize()
        with shut(side):
            going_on = is_interrupted_at(step, ndcopy.copy_async, dst, values, stream=side)
            del dst
            later = torch.zeros(len(values), device="cuda")
            torch.cuda.current_stream().synchronize()
        torch.cuda.synchronize()
        assert not later.any(), f"after an interrupt at step {step}"
        del later
        if not going_on:
            break
