import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from quantize.cli.program import run
from tests.browser import chromium, page  # noqa: F401

settings.register_profile(
    "quick",
    max_examples=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


class Ran(NamedTuple):
    code: int
    data: bytes
    errors: list[str]

    @property
    def lines(self):
        return self.data.decode().splitlines()

    @property
    def records(self):
        return [json.loads(line) for line in self.lines]


@pytest.fixture
def cli(capfdbinary, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Ran(
            code, out, [line for line in err.decode().splitlines() if "compiling" not in line]
        )

    return call


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("QUANTIZE_CORPUS"):
        pytest.skip("QUANTIZE_CORPUS names no folder of public test images")
    return Path(os.environ["QUANTIZE_CORPUS"]).resolve()
