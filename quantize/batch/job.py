"""What every command does for one file: check its outputs, read it within a budget, and write."""

import contextlib
import dataclasses
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from quantize.atomic import write_atomically
from quantize.batch import budget
from quantize.batch.tasks import IMAGE_SUFFIXES, STREAM, Outcome, Task, unprocessed
from quantize.errors import NotAnImageError, OutputError, QuantizeError, cause
from quantize.formats.decoding.pillow import fetch
from quantize.formats.decoding.reader import Header, read_header
from quantize.options import ImageOptions

Options = TypeVar("Options", bound=ImageOptions)

_WORTH_THREADS = 4_000_000  # Such images use every core, since few of them are in flight at once.


class Policy(NamedTuple):
    force: bool = False
    skip_existing: bool = False
    dry_run: bool = False
    measured: bool = False  # Whether figures that cost time are wanted.
    preview: int = 0  # The side of the report's pictures, if there is a report.
    crowded: bool = False  # Whether other files keep the other cores busy.
    base: str = ""  # What relative paths start from, on a machine with another working folder.


class Item(NamedTuple):
    """An input, or one page of it, that is ready to be decoded."""

    task: Task
    content: bytes | Path
    header: Header
    page: str  # Such as ".page2", to follow the stem; empty where there is one output.

    def output(self, ending: str) -> str:
        stem, suffix = os.path.splitext(path := self.task.output(self.page + ending))
        return stem + self.page + suffix if self.task.place.file else path


@dataclass(frozen=True, eq=False, repr=False)
class Job(Generic[Options]):
    """Picklable, and safe to run twice: a worker may die between writing and reporting."""

    options: Options
    policy: Policy
    in_place_hint: ClassVar[str] = ""

    def endings(self) -> tuple[str, ...]:
        """What follows the stem in each file that it writes."""
        return ()

    def existing(self, task: Task) -> tuple[list[str], bool]:
        """Outputs that are there already, and whether they are the whole job."""
        if task.place.target is None and task.place.file is None:
            return [], False
        for page in ("", ".page1"):
            paths = self.outputs(Item(task, b"", Header("", False, 1, 0), page))
            if found := [path for path in paths if path != STREAM and os.path.isfile(path)]:
                return found, len(found) == len(paths)
        return [], False

    def outputs(self, item: Item) -> list[str]:
        return [item.output(ending) for ending in self.endings()]

    def process(self, item: Item, options: Options, outcome: Outcome) -> dict[str, Any]:
        """Do one page, and return its record's keys."""
        raise NotImplementedError

    def merged(self, pages: list[dict[str, Any]]) -> dict[str, Any]:
        return {**pages[0], "pages": pages}

    def screen(self, task: Task) -> Outcome | None:
        """The outcome of a task that need not or must not run. Asked once, before it is sent."""
        if task.verdict:
            return unprocessed(task, *task.verdict)
        found, whole = self.existing(task)
        if any(self._is_input(task, path) for path in found):
            return unprocessed(
                task, "failed", "the output would replace the input" + self.in_place_hint
            )
        if whole and self.policy.skip_existing:
            return unprocessed(task, "skipped", "the output exists", output=found[0])
        if found and not (self.policy.force or self.policy.skip_existing):
            return unprocessed(task, "failed", _exists(found[0]))
        return None

    def __call__(self, task: Task) -> Outcome:
        try:
            return self._run(task)
        except QuantizeError as error:
            stranger = task.place.walked and task.suffix.lower() not in IMAGE_SUFFIXES
            if stranger and isinstance(error, NotAnImageError):
                return unprocessed(task, "skipped", "not an image")
            return unprocessed(task, "failed", str(error))
        except MemoryError:
            return unprocessed(task, "failed", "there is not enough memory")
        except Exception as error:  # A fault of ours with one file must not stop the others.
            return unprocessed(
                task, "failed", f"internal error, {type(error).__name__}: {cause(error)}"
            )

    def _run(self, task: Task) -> Outcome:
        started, options = time.perf_counter(), self.options
        content, _ = fetch(Path(self.policy.base, task.input) if task.data is None else task.data)
        header = read_header(content, options.max_pixels)
        several = header.pages > 1 and options.page is None
        if several and task.place.file == STREAM:
            raise OutputError(f"its {header.pages} pages cannot share one stream; --page picks one")
        if self.policy.dry_run:
            writes = task.place.target is not None or task.place.file
            paths = self.outputs(Item(task, content, header, ".page1" * several)) if writes else []
            return unprocessed(task, "skipped", "dry run", output=paths[0] if paths else None)
        if self.policy.crowded and header.pixels < _WORTH_THREADS:
            options = options.replaced(jobs=1)
        outcome = Outcome({"input": task.input, "status": "ok"})
        with budget.holding(header.pixels):
            if several:
                numbers = range(1, header.pages + 1)
                items = {page: Item(task, content, header, f".page{page}") for page in numbers}
                pages = [self.process(items[n], options.replaced(page=n), outcome) for n in numbers]
                outcome.record |= self.merged(pages)
            else:
                outcome.record |= self.process(Item(task, content, header, ""), options, outcome)
            while outcome.files:  # Backwards, so that the first being there shows that all are.
                self._write(task, *outcome.files.pop(), outcome)
        outcome.record["seconds"] = round(time.perf_counter() - started, 4)
        return outcome

    def _write(self, task: Task, path: str, data: bytes, outcome: Outcome) -> None:
        if path == STREAM:
            outcome.stream = data
            return
        target = Path(self.policy.base, path)
        if os.path.isfile(target):
            if self._is_input(task, path):
                raise OutputError("the output would replace the input")
            if not self.policy.force:
                if self.policy.skip_existing or target.read_bytes() == data:
                    return
                raise OutputError(_exists(path))
        write_atomically(target, data)

    def _is_input(self, task: Task, path: str) -> bool:
        with contextlib.suppress(OSError):
            return task.data is None and Path(self.policy.base, path).samefile(
                Path(self.policy.base, task.input)
            )
        return False

    def under(self, **changes: Any) -> "Job[Options]":
        return dataclasses.replace(self, policy=self.policy._replace(**changes))


def _exists(path: str) -> str:
    return f"{path} exists; --force replaces it and --skip-existing leaves it"
