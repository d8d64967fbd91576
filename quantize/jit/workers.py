"""Compiling kernels in short-lived processes, one to a core.

Numba compiles on one thread, and its settings are global. Apart, it can have the settings that
suit us, and neither they nor its memory stay with the program that called us. Where no such
process can be started, this one compiles.
"""

import contextlib
import gc
import importlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from quantize.errors import QuantizeError, cause
from quantize.threads import parallel_map, usable_cores

_MOST_WORKERS = 4  # More would only wait for the longest kernel.
_LONGEST = (
    "rd_remap.remap_rows",
    "lzw.parse",
    "ssimulacra2.compare",
    "deflate_blocks.write",
    "minibatch.train",
    "seeding.split_variance",
    "nearest.assign",
)
_GREETING = b"quantize compiles\n"  # Whatever comes before it is some start-up script's output.
_START_SECONDS = 10

Keep = Callable[[str, bytes], None]


def compile_all(names: Sequence[str], checked: bool, keep: Keep) -> None:
    """Pass each kernel's object code to `keep`."""
    missing = dict.fromkeys([*(name for name in _LONGEST if name in names), *names])
    waiting = iter(list(missing))

    def done(name: str, code: bytes) -> None:
        keep(name, code)
        del missing[name]

    def work(_: int) -> None:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            _ask_a_worker(waiting, checked, done)

    if _is_python(sys.executable):
        workers = min(usable_cores(), _MOST_WORKERS, len(names))
        parallel_map(work, range(workers), workers)
    for name in missing:
        keep(name, _compile(name, checked))


def _is_python(program: str | None) -> bool:
    """A frozen or embedding program names itself there, and must not be started again."""
    name = os.path.basename(program or "").lower()
    return name.startswith("python") and not getattr(sys, "frozen", False)


def _ask_a_worker(names: Iterator[str], checked: bool, keep: Keep) -> None:
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # Numba would optimise its own helpers apart. `compiler` does that once, at the end.
    settings |= {"NUMBA_OPT": "0", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    worker = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=settings
    )
    assert worker.stdin and worker.stdout
    with worker.stdin:
        try:
            if not _greets(worker.stdout):
                return
            with worker.stdout:
                for name in names:
                    os.write(worker.stdin.fileno(), f"{name} {checked:d}\n".encode())
                    keep(name, pickle.load(worker.stdout))
        finally:
            worker.kill()
            worker.wait()


def _greets(output: IO[bytes]) -> bool:
    """Listens on a thread of its own, since what was started may never write or close."""
    heard: list[bool] = []

    def listen() -> None:
        if any(line.endswith(_GREETING) for line in output):
            heard.append(True)
        else:
            output.close()

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    listener.join(_START_SECONDS)
    return bool(heard)


def _compile(name: str, checked: bool) -> bytes:
    module, function = name.split(".")
    try:
        from quantize.jit.compiler import compile_kernel

        kernel = getattr(importlib.import_module(f"quantize.kernels.{module}"), function)
        return compile_kernel(kernel.__wrapped__, name, checked)
    except Exception as error:
        raise QuantizeError(f"cannot compile {name}: {cause(error)}") from error


def _serve() -> None:
    gc.disable()  # The process is short-lived.
    sys.modules["scipy"] = None  # type: ignore[assignment]  # Numba would import its BLAS.
    sys.stdout.flush()
    with open(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # From here on, what a library prints is not taken for an answer.
        answers.write(_GREETING)
        answers.flush()
        for line in sys.stdin:
            name, checked = line.split()
            pickle.dump(_compile(name, checked == "1"), answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
