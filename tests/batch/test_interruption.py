"""Real signals, real processes and a real limit on what can be written."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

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


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address and two worker processes, all on loopback."""
    card, started = tmp_path / "scheduler.json", []

    def start(role, *arguments):
        command = [
            sys.executable,
            "-m",
            f"distributed.cli.dask_{role}",
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", card, *arguments]
        started.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny")
        from distributed import Client

        with Client(scheduler_file=str(card), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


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
