"""What the tests share."""

import contextlib
import math
import subprocess
import sys
import time

import numpy as np
import pytest

import ndcopy


def counting(shape, dtype="float32", first=1):
    count = math.prod(shape) if isinstance(shape, tuple) else shape
    return np.arange(first, first + count).astype(dtype).reshape(shape)


def on_host(array):
    return np.asarray(ndcopy.to(array, "host"))


@contextlib.contextmanager
def refused(code, kind, match=None, untouched=None):
    """Expects an `Error` with this code that is also of this kind, and that nothing was written."""
    before = None if untouched is None else untouched.tobytes()
    with pytest.raises(ndcopy.Error, match=match) as caught:
        yield
    assert caught.value.code == code
    assert isinstance(caught.value, kind)
    assert untouched is None or untouched.tobytes() == before


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.002)
    return condition()


def run_python(*arguments):
    """Runs a program that may crash or hang, and expects it to succeed in silence."""
    command = [sys.executable, "-X", "faulthandler", "-W", "ignore::DeprecationWarning", *arguments]
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=240)
    assert (done.returncode, done.stderr) == (0, ""), f"{done.returncode}: {done.stderr}"


def stays_pending(event):
    time.sleep(0.05)
    return not event.ready()
