"""One run of a command: discover, schedule, work, report."""

import contextlib
import importlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from quantize.atomic import write_atomically
from quantize.batch.discovery import Request, discover, expanded
from quantize.batch.naming import settle_names
from quantize.batch.tasks import IMAGE_SUFFIXES, STREAM, InputFiles, Outcome, Task
from quantize.cli.reporter import Reporter, Verbosity
from quantize.errors import OptionError, OutputError
from quantize.lazy import lazy
from quantize.options import format_named, format_of

if TYPE_CHECKING:
    from quantize.batch.job import Job, Policy
    from quantize.clustering.pooling import Pool

_LARGE_BLOCK = 1 << 23


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The options that only the command line has. Making one finds every usage error in them."""

    inputs: Sequence[str]
    output: str | None
    force: bool
    skip_existing: bool
    as_json: bool
    quiet: bool
    verbose: bool
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    hidden: bool = False
    dry_run: bool = False
    report: str | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.force and self.skip_existing:
            raise OptionError("give --force or --skip-existing, not both")
        if self.output == STREAM and self.as_json:
            raise OptionError("--json needs standard output for itself: name a file with -o")
        if "" in (self.output, *self.inputs):
            raise OptionError("a path is empty")
        if self.report is not None:
            format_named(self.report, ("html", "htm"))

    @lazy
    def request(self) -> Request:
        return Request(expanded(self.inputs), self.output, self.include, self.exclude, self.hidden)

    @property
    def verbosity(self) -> Verbosity:
        return Verbosity(self.request.single, self.output, self.as_json, self.quiet, self.verbose)

    def format(
        self, stated: str | None, choices: tuple[str, ...], single: bool = False
    ) -> str | None:
        """The output's format, by `--format` or by the suffix of `-o`."""
        file = self.request.file if single or self.request.single else None
        if file is None or file == STREAM or not format_of(file):
            return stated
        if stated not in (None, named := format_named(file, choices)):
            raise OptionError(f"--format {stated} does not agree with {file}")
        return named

    def refuse_terminal(self) -> None:
        if self.output == STREAM and sys.stdout.isatty():
            raise OptionError("binary output would go to the terminal: name a file with -o")

    def policy(self) -> "Policy":
        from quantize.batch.job import Policy

        measured = self.as_json or self.verbose or self.report is not None
        return Policy(self.force, self.skip_existing, self.dry_run, measured)

    def may_write(self, path: str, tasks: Sequence[Task]) -> bool:
        """For an output of the whole run."""
        if not self.skip_existing and _is_image(InputFiles(tasks).at(path)):
            raise OutputError(f"{path} is an input, and cannot be the output too")
        if os.path.isfile(path) and not (self.force or self.skip_existing):
            raise OutputError(f"{path} exists; --force replaces it")
        return not self.dry_run and not (self.skip_existing and os.path.isfile(path))

    @contextlib.contextmanager
    def started(self, reporter: Reporter, **changes: Any) -> Iterator["Batch"]:
        """`changes` are to the request. At the end come the summary and the report."""
        tasks = discover(self.request._replace(**changes))
        _load_libraries()
        from quantize.batch.scheduling import sweep

        if self.report and self.may_write(self.report, tasks):
            reporter.start_page(len(tasks))
        elif self.report and not self.dry_run:
            reporter.note(f"{self.report} exists, and is left as it is")
        with reporter.listening():
            yield Batch(tasks, reporter, self.scheduler)
        if not self.dry_run:
            sweep(tasks)
        reporter.finish()
        if self.report and reporter.page:
            write_atomically(Path(self.report), reporter.page.render(reporter.summary()))


class Batch(NamedTuple):
    tasks: list[Task]
    reporter: Reporter
    scheduler: str | None

    def work(self, job: "Job[Any]", *, namesakes: bool = False) -> None:
        if len(self.tasks) > 1:
            settle_names(self.tasks, job.endings(), namesakes)
        job = job.under(preview=self.reporter.page.side if self.reporter.page else 0)
        self._run(job, self.reporter.tell, self.reporter.command)

    def survey(
        self, job: "Job[Any]", otherwise: Callable[[Outcome], None] = lambda outcome: None
    ) -> "Pool":
        """Pool the colours of every input. Those that give none are passed to `otherwise`."""
        from quantize.clustering.pooling import Pool

        pool = Pool()

        def take(outcome: Outcome) -> None:
            for part in outcome.parts:
                pool.add(part)
            if not outcome.parts:
                otherwise(outcome)

        self._run(job, take, "pooling colours")
        return pool

    def _run(self, job: "Job[Any]", take: Callable[[Outcome], None], title: str) -> None:
        from quantize.batch.executors import workers_for
        from quantize.batch.scheduling import run_tasks

        with (
            workers_for(len(self.tasks), job.options.threads, self.scheduler) as workers,
            self.reporter.progress(len(self.tasks), title) as advance,
        ):
            for outcome in run_tasks(workers, job, self.tasks):
                take(outcome)
                advance()


def _is_image(task: Task | None) -> bool:
    """A search also finds an earlier report or palette, which `--force` may replace."""
    return task is not None and (not task.place.walked or task.suffix.lower() in IMAGE_SUFFIXES)


def _load_libraries() -> None:
    """The system loads one library at a time, so LLVM's goes last, beside our own imports."""
    for name in ("PIL.Image", "deflate", "queue", "numpy"):
        importlib.import_module(name)
    # Having freed a large block, glibc keeps smaller ones for reuse: no page faults for each file.
    importlib.import_module("numpy").empty(_LARGE_BLOCK, "uint8")
    importlib.import_module("quantize.jit.cache").preload()
