import os
import re
import subprocess
import sys

import numpy as np
import pytest

from quantize.colour.spaces import SPACES
from quantize.kernels import colour

# Compiles one small kernel, and says whether it had to and whether Numba was imported here.
PROGRAM = """
import sys, numpy as np
from quantize.jit import cache
from quantize.colour.spaces import SPACES, project
compiled = []
cache.listeners.append(lambda: compiled.append(True))
levels = project(np.array([0xFF030201], np.uint32), SPACES["rgb"])[:3, 0] + 127.5
print(*levels, bool(compiled), "numba" in sys.modules)
"""
COLD, WARM = "1.0 2.0 3.0 True False\n", "1.0 2.0 3.0 False False\n"


def start(cache, program=PROGRAM, **settings):
    settings = {**os.environ, "QUANTIZE_CACHE": str(cache), **settings}
    return subprocess.Popen(
        [sys.executable, "-c", program],
        env=settings,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def output(*arguments, **settings):
    return start(*arguments, **settings).communicate()[0]


def test_eight_first_runs_at_once_then_a_warm_one(tmp_path):
    runs = [start(tmp_path) for _ in range(8)]
    assert {run.communicate()[0] for run in runs} - {WARM} == {COLD}
    assert output(tmp_path) == WARM
    assert [path.name for path in tmp_path.glob("*/*")] == ["colour.project"]


def test_a_damaged_entry_is_compiled_again(tmp_path):
    assert output(tmp_path) == COLD
    (entry,) = tmp_path.glob("*/*")
    good = entry.read_bytes()
    for bad in (good[:100], good[:500] + bytes([good[500] ^ 1]) + good[501:]):
        entry.write_bytes(bad)
        assert output(tmp_path) == COLD
        assert entry.read_bytes() == good


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert output(tmp_path / "file" / "cache") == COLD


@pytest.mark.parametrize("executable", ["None", "'/bin/true'", "'/absent/python'", "NOT_PYTHON"])
def test_it_compiles_in_process_if_workers_cannot(tmp_path, executable):
    (other := tmp_path / "python").write_text("#!/bin/sh\necho usage\n")
    other.chmod(0o755)
    setting = f"import sys; sys.executable = {executable.replace('NOT_PYTHON', repr(str(other)))}"
    assert output(tmp_path / "cache", setting + PROGRAM) == "1.0 2.0 3.0 True True\n"


def test_a_start_up_script_may_print(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='')")
    assert output(tmp_path / "cache", PYTHONPATH=str(tmp_path)) == "hello" + COLD


def test_a_user_needs_no_home_folder(tmp_path, monkeypatch):
    pytest.importorskip("pwd")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    assert output("", "import pwd; pwd.getpwuid = lambda uid: {}[uid]" + PROGRAM) == COLD
    assert os.listdir() == []


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it takes fork")
def test_a_fork_while_compiling(tmp_path):
    program = """
import os, signal, threading, numpy as np
from quantize.jit import cache
from quantize.colour.spaces import SPACES, project
compiling, work = threading.Event(), lambda: project(np.zeros(1, np.uint32), SPACES["rgb"])
cache.listeners.append(compiling.set)
threading.Thread(target=work).start()
compiling.wait()
if not (child := os.fork()):
    signal.alarm(60)
    work()
    os._exit(0)
print(os.waitpid(child, 0)[1])
"""
    assert output(tmp_path, program, PYTHONWARNINGS="ignore") == "0\n"


def test_bounds_checks_catch_a_short_output(tmp_path):
    program = """
import numpy as np
from quantize.colour.spaces import SPACES, colour
colour.project(np.zeros(9, np.uint32), SPACES["rgb"], np.zeros((4, 5), np.float32))
"""
    assert "went out of bounds" in output(tmp_path, program, NUMBA_BOUNDSCHECK="1")


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "features",
    [
        np.zeros((4, 8)),
        np.zeros(32, np.float32),
        np.zeros((4, 16), np.float32)[:, ::2],
        np.zeros((4, 8), ">f4"),
        np.zeros(129, np.uint8)[1:].view(np.float32).reshape(4, 8),
        read_only(np.zeros((4, 8), np.float32)),
        [[0.0] * 8] * 4,
    ],
)
def test_arrays_are_checked_before_the_raw_call(features):
    with pytest.raises(TypeError):
        colour.project(np.zeros(8, np.uint32), SPACES["rgb"], features)


def test_the_assignment_loop_is_vectorised():
    from quantize.jit import compiler, host
    from quantize.kernels import minibatch

    module = compiler.build_module(minibatch.train.__wrapped__, "train", False)
    packed = r"vfn?madd\d+ps|v?mulps|fml[as]\s+v\d+\.4s|fmla\.4s"
    assert len(re.findall(packed, host.machine().emit_assembly(module))) >= 8
