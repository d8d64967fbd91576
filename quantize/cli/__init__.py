"""The command line. Until a command runs, nothing here imports NumPy or Pillow."""

import gc
import io
import os
import signal
import sys
from typing import NoReturn

from quantize.atomic import abandon_writes


class _Stopped(BaseException):
    """Unlike KeyboardInterrupt, click lets it through."""


def main() -> NoReturn:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads take long to start, to no use.
    gc.set_threshold(150_000)  # Imports make many objects and no garbage.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # The shell closed it.
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # With PYTHONUNBUFFERED, a write that takes only part of its bytes would pass for whole.
        sys.stdout = open(1, "w", 1, sys.stdout.encoding, sys.stdout.errors, closefd=False)  # noqa: SIM115
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _stop)
        from quantize.cli.program import run

        code = run(sys.argv[1:])
    except _Stopped as stopped:
        code = 128 + stopped.args[0]
    abandon_writes()
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            code = code or int(stream is sys.stdout)
    os._exit(code)  # Waits for no busy thread, and takes nothing apart.


def _stop(number: int, frame: object) -> NoReturn:
    signal.signal(number, signal.SIG_IGN)
    raise _Stopped(number)
