"""Telling the user what happens. One reporter owns the counts and the exit code."""

import contextlib
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from quantize.batch.tasks import STREAM, Outcome
from quantize.cli.terminal import counted, print_error, print_line
from quantize.progress import listeners

if TYPE_CHECKING:
    from quantize.cli.page import Page

Record = dict[str, Any]


class Verbosity(NamedTuple):
    """What decides how much is printed, and where."""

    single: bool  # Whether there is one input.
    output: str | None
    as_json: bool
    quiet: bool
    verbose: bool


class Reporter:
    """Each command's subclass says how its records read."""

    command = ""

    def __init__(self, run: Verbosity) -> None:
        self.run, self.single = run, run.single
        self.page: Page | None = None
        self._counts: Counter[str] = Counter()
        self._failures: list[str] = []
        self._started, self._compiling = time.perf_counter(), False

    def show(self, record: Record) -> None:
        """Print a record, or one page of it, whose status is ok or kept."""
        raise NotImplementedError

    def add(self, record: Record) -> None:
        """Count such a record towards the totals."""

    def totals(self) -> list[str]:
        return []

    @property
    def exit_code(self) -> int:
        return 1 if self._failures else 0

    def note(self, text: str) -> None:
        """A line that is no result. It gives way where standard output carries data."""
        if not self.run.quiet:
            print_line(
                text,
                aside=self.run.as_json or self.run.output == STREAM or self.command == "palette",
            )

    def tell(self, outcome: Outcome) -> None:
        record, status = outcome.record, outcome.record["status"]
        self._counts[record["reason"] if status == "skipped" else status] += 1
        if status == "failed":
            self._failures.append(f"{record['input']}: {record['error']}")
        elif status != "skipped":
            self.add(record)
        if self.page:
            self.page.add(outcome)
        if outcome.stream:
            click.echo(outcome.stream, nl=False)
        if self.run.as_json:
            click.echo(json.dumps(record, allow_nan=False))
        elif status == "skipped" and record["reason"] == "dry run":
            print_line(
                f"{record['input']} -> {record['output']}" if record["output"] else record["input"]
            )
        elif status == "skipped" and (self.single or self.run.verbose):
            self.note(f"{record['input']}: skipped, {record['reason']}")
        elif status in ("ok", "kept"):
            for number, page in enumerate(record.get("pages", [record]), 1):
                name = record["input"] + (f" page {number}" if "pages" in record else "")
                self.show({**record, **page, "input": name})

    def summary(self) -> list[str]:
        counts = self._counts.copy()
        parts = [
            f"{counts.pop(status):,} {word}"
            for status, word in (("ok", "done"), ("kept", "kept"), ("failed", "failed"))
            if status in counts
        ]
        parts += [f"{count:,} skipped ({reason})" for reason, count in sorted(counts.items())]
        seconds = time.perf_counter() - self._started
        files = f"{counted(self._counts.total(), 'file')} in {seconds:.1f} s"
        return [f"{files}: {', '.join(parts)}" if parts else files, *self.totals()]

    def finish(self) -> None:
        if not self.single:
            for line in self.summary():
                self.note(line)
        for failure in sorted(self._failures):
            print_error(failure)

    def start_page(self, files: int) -> None:
        from quantize.cli.page import Page

        self.page = Page(self.command, files)

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Explain the wait of a first run, and keep decoders' own chatter off standard error."""
        from quantize.jit import cache

        cache.listeners.append(self._explain_wait)
        try:
            with contextlib.nullcontext() if self.run.verbose else _only_python_stderr():
                yield
        finally:
            cache.listeners.remove(self._explain_wait)

    def _explain_wait(self) -> None:
        if not (self._compiling or self.run.quiet):
            print_error("compiling what this job needs; that is done only once")
        self._compiling = True

    @contextlib.contextmanager
    def progress(self, total: int, title: str) -> Iterator[Callable[[], None]]:
        if self.run.quiet or not sys.stderr.isatty():
            yield lambda: None
            return
        if total < 2:
            with _frame_counter():
                yield lambda: None
            return
        from rich import progress
        from rich.console import Console

        columns = (
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
        )
        console = Console(file=sys.stderr)
        with progress.Progress(
            title,
            *columns,
            "left",
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.advance(task)


@contextlib.contextmanager
def _only_python_stderr() -> Iterator[None]:
    """libtiff writes to descriptor 2 about a damaged file, which gets its one line from us."""
    encoding = sys.stderr.encoding
    if sys.stderr is not sys.__stderr__:
        yield
        return
    with (
        open(os.dup(2), "w", 1, encoding, "backslashreplace") as ours,
        open(os.devnull, "w") as nowhere,
    ):
        os.dup2(nowhere.fileno(), 2)
        try:
            with contextlib.redirect_stderr(ours):
                yield
        finally:
            os.dup2(ours.fileno(), 2)


@contextlib.contextmanager
def _frame_counter() -> Iterator[None]:
    """A line that counts one clip's frames, once the job has proved long."""
    started = time.monotonic()

    def show(title: str, done: int, total: int) -> None:
        if time.monotonic() > started + 1:
            line = f"{title} frame {done:,} of {total:,}" if done < total else ""
            print(f"\r{line:40}\r", end="", file=sys.stderr, flush=True)

    listeners.append(show)
    try:
        yield
    finally:
        listeners.remove(show)
        show("", 0, 0)
