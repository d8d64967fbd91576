"""Real signals, real processes and a real limit on what can be written."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.samples import COMMAND, IMAGES, noise, photo, tree, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it takes POSIX signals")


@pytest.fixture(scope="module", params=[30, 90], ids=["threads", "processes"])
def job(request, tmp_path_factory):
    """A folder, and what an unbroken run makes of it."""
    root, image = tmp_path_factory.mktemp("job"), photo(400, 500)
    for number in range(request.param):
        write(root / f"in/{number % 3}/{number}.png", image[number:])
    subprocess.run([*COMMAND, "compress", root / "in", "-o", root / "whole"], check=True)
    return root / "in", tree(root / "whole")


def under_way(*arguments):
    run = subprocess.Popen(
        [*COMMAND, "compress", "--json", "-q", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert json.loads(run.stdout.readline())["status"] == "ok"
    return run


def finished(source, output):
    subprocess.run([*COMMAND, "compress", source, "-o", output, "--skip-existing"], check=True)
    return tree(output)


def test_ctrl_c(job, tmp_path):
    source, whole = job
    run = under_way(source, "-o", tmp_path)
    os.killpg(run.pid, signal.SIGINT)
    assert run.communicate(timeout=20)[1] == b""
    assert run.returncode == 130
    assert tree(tmp_path).items() < whole.items()


def test_kill_9_then_skip_existing(job, tmp_path):
    source, whole = job
    before, run = tree(source), under_way(source, "-o", tmp_path)
    run.kill()
    run.communicate(timeout=20)  # Returns only when no worker holds the pipes any more.
    assert {
        (name, data) for name, data in tree(tmp_path).items() if not name.endswith(".part")
    } < whole.items()
    write(tmp_path / "0/.quantize-0123456789abcdef.part", b"half")
    assert finished(source, tmp_path) == whole
    assert tree(source) == before


def test_a_disk_that_takes_no_more(tmp_path):
    import resource

    write(tmp_path / "in/large.png", noise(300, 300))
    write(tmp_path / "in/small.png", noise(40, 40))
    whole, before = finished(tmp_path / "in", tmp_path / "whole"), tree(tmp_path / "in")
    for destination in (["-o", tmp_path / "out"], ["--in-place", "--include", "large*"]):
        run = subprocess.run(
            [*COMMAND, "compress", tmp_path / "in", *destination],
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        )
        assert run.returncode == 1
        assert "large.png: cannot write" in run.stderr
    assert (list(tree(tmp_path / "out")), tree(tmp_path / "in")) == (["small.png"], before)
    assert finished(tmp_path / "in", tmp_path / "out") == whole


@pytest.mark.parametrize("buffering", ["", "1"])
def test_a_stream_that_takes_no_more(tmp_path, buffering):
    import resource

    with open(tmp_path / "out.png", "wb") as output:
        run = subprocess.run(
            [*COMMAND, "compress", IMAGES / "scene.png", "-o", "-"],
            stdout=output,
            stderr=subprocess.PIPE,
            env={**os.environ, "PYTHONUNBUFFERED": buffering},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        )
    assert (run.returncode, run.stderr) == (1, b"quantize: File too large\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
def test_a_killed_worker_ends_the_run(tmp_path):
    for number in range(200):
        write(tmp_path / f"in/{number}.png", (IMAGES / "scene.png").read_bytes())
    run = under_way(tmp_path / "in", "-o", tmp_path / "out", "-j", "2")
    children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    os.kill(int(children[0]), signal.SIGKILL)
    errors = run.communicate(timeout=30)[1].splitlines()
    assert (run.returncode, len(errors), b"a worker was killed" in errors[0]) == (1, 1, True)


@contextlib.contextmanager
def started_cluster(folder, workers, **settings):
    """A scheduler's address and its processes, the scheduler first, all on loopback."""
    card, started = folder / "scheduler.json", []

    def start(role, *arguments, **settings):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", card, *arguments]
        environment = {**os.environ, **settings}
        started.append(
            subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL, env=environment)
        )

    try:
        start("scheduler", "--port", "0")
        for _ in range(workers):
            start("worker", "--nthreads", "1", "--no-nanny", **settings)
        from distributed import Client

        with Client(scheduler_file=str(card), timeout=60) as client:
            client.wait_for_workers(workers, timeout=60)
            address = client.scheduler.address
        yield address, started
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture
def cluster(tmp_path):
    with started_cluster(tmp_path, 2) as (address, processes):
        yield address, processes[1:]


@pytest.mark.parametrize(("victim", "cause"), [(0, b"lost the scheduler"), (1, b"no workers")])
def test_a_dead_cluster_gets_one_line(tmp_path, victim, cause):
    for number in range(200):
        write(tmp_path / f"in/{number}.png", (IMAGES / "scene.png").read_bytes())
    with started_cluster(tmp_path, 1) as (address, processes):
        run = under_way(tmp_path / "in", "-o", tmp_path / "out", "--scheduler", address)
        processes[victim].kill()
        (line,) = run.communicate(timeout=30)[1].splitlines()
    assert (run.returncode, cause in line) == (1, True)


@pytest.mark.parametrize(
    ("package", "cause"),
    [(b"raise ImportError('absent')", b"lacks"), (b"__version__ = '0.0'", b"has quantize 0.0")],
)
def test_a_worker_with_other_code_gets_one_line(tmp_path, package, cause):
    write(tmp_path / "other/quantize/__init__.py", package)
    with started_cluster(tmp_path, 1, PYTHONPATH=str(tmp_path / "other")) as (address, _):
        command = [*COMMAND, "palette", IMAGES / "logo.png", "--scheduler", address]
        run = subprocess.run(command, capture_output=True, timeout=30)
    (line,) = run.stderr.splitlines()
    assert (run.returncode, cause in line) == (1, True)


def test_a_cluster_gives_the_same_bytes_and_survives_a_lost_worker(
    job, cluster, tmp_path, monkeypatch
):
    (source, whole), (address, workers) = job, cluster
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    run = under_way(os.path.relpath(source), "-o", "out", "--scheduler", address)
    time.sleep(0.05)
    workers[0].kill()
    assert run.communicate(timeout=120)[1] == b""
    assert run.returncode == 0
    assert tree("out") == whole


def test_a_reference_reaches_the_workers(cluster, cli):
    arguments = "outliers", IMAGES / "fabric.png", "--reference", IMAGES / "scene.png"
    cli(*arguments, "-o", "local")
    assert cli(*arguments, "-o", "remote", "--scheduler", cluster[0]).errors == []
    assert tree("remote") == tree("local")


def test_an_unreachable_scheduler(cli):
    write("a.png", photo())
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        ran = cli("compress", "a.png", "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
    assert (ran.code, len(ran.errors)) == (1, 1)
    assert "cannot reach the scheduler" in ran.errors[0]
