"""Compiling kernels in short-lived processes, one to a core.

Numba compiles on one thread, and its settings are global. Apart, it can have the settings that
suit us, and neither they nor its memory stay with the program that called us.
"""

import gc
import importlib
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence

from quantize.errors import QuantizeError, cause
from quantize.threads import spread, usable_cores

_MOST_WORKERS = 4  # More would only wait for the longest kernel.
_LONGEST = ("choosing.choose", "similarity.compare", "deflating.deflate", "training.train")


def compile_all(names: Sequence[str], checked: bool, keep: Callable[[str, bytes], None]) -> None:
    """Pass each kernel's object code to `keep`."""
    waiting = iter(
        [*(name for name in _LONGEST if name in names), *(n for n in names if n not in _LONGEST)]
    )
    settings = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    # Numba would optimise each helper again in every caller. `compiler` does it once, at the end.
    settings |= {"NUMBA_OPT": "0", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
    settings["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))

    def work(_: int) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=settings
        ) as worker:
            assert worker.stdin and worker.stdout
            try:
                for name in waiting:
                    os.write(worker.stdin.fileno(), f"{name} {checked:d}\n".encode())
                    if isinstance(answer := pickle.load(worker.stdout), str):
                        raise QuantizeError(f"cannot compile {name}: {answer}")
                    keep(name, answer)
            finally:
                worker.kill()

    workers = min(usable_cores(), _MOST_WORKERS, len(names))
    try:
        spread(work, range(workers), workers)
    except (OSError, EOFError) as error:
        raise QuantizeError(f"the process that compiles stopped: {cause(error)}") from error


def _serve() -> None:
    gc.disable()  # The process is short-lived.
    for line in sys.stdin:
        name, checked = line.split()
        module, function = name.split(".")
        answer: bytes | str
        try:
            from quantize.kernels.compiler import compile_kernel

            kernel = getattr(importlib.import_module(f"quantize.kernels.{module}"), function)
            answer = compile_kernel(kernel.__wrapped__, name, checked == "1")
        except Exception as error:
            answer = cause(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
