"""Starts the `ndcopy` command, which is a program inside the package."""

import os
import signal
import sys
from pathlib import Path

from ndcopy import _core


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(_core.__file__).parent / "bin" / "ndcopy", ["ndcopy", *sys.argv[1:]])


if __name__ == "__main__":
    main()
