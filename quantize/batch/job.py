"""What every command does for one file: check its outputs, read it within a budget, and write."""

import contextlib
import dataclasses
import itertools
import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from quantize.atomic import write_atomically
from quantize.batch import budget
from quantize.batch.tasks import IMAGE_SUFFIXES, PAGED_SUFFIXES, STREAM, Outcome, Task, unprocessed
from quantize.errors import NotAnImageError, OutputError, QuantizeError, cause
from quantize.formats.decoding.reader import ImageFile, open_image
from quantize.formats.picture import Header
from quantize.options import ImageOptions

Options = TypeVar("Options", bound=ImageOptions)

_WORTH_THREADS = 4_000_000  # Such images use every core, since few of them are in flight at once.
_UNREAD = Header("", 0)  # Stands for the header of a still image that is yet to be opened.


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
    file: ImageFile
    page: str  # Such as ".page2", to follow the stem; empty where there is one output.


@dataclass(frozen=True, eq=False, repr=False)
class Job(Generic[Options]):
    """Picklable, and safe to run twice: a worker may die between writing and reporting."""

    options: Options
    policy: Policy
    in_place_hint: ClassVar[str] = ""
    by_page: ClassVar[bool] = True  # Whether each page of a file is processed.

    def streams(self, task: Task) -> bool:
        """Whether it takes frames one at a time, and so may read a video."""
        return False

    def endings(self) -> tuple[str, ...]:
        """What follows the stem in each file that it writes."""
        return ()

    def outputs(self, task: Task, header: Header, page: str) -> list[str]:
        return [task.output(ending, page) for ending in self.endings()]

    def outputs_of(self, item: Item) -> list[str]:
        return self.outputs(item.task, item.file.header, item.page)

    def existing(self, task: Task) -> tuple[list[str], bool]:
        """Outputs that are there already, and whether they are the whole job."""
        for page in ("", ".page1") if task.place.writes else ():
            paths = self.outputs(task, _UNREAD, page)
            if found := [path for path in paths if path != STREAM and os.path.isfile(path)]:
                return found, len(found) == len(paths)
        return [], False

    def possible_outputs(self, task: Task) -> list[str]:
        """Every path that it might replace."""
        paths = self.outputs(task, _UNREAD, "") if task.place.writes else []
        if paths and task.suffix.lower() in PAGED_SUFFIXES:
            with contextlib.suppress(QuantizeError), self._open(task) as file:
                pages = (f".page{number + 1}" for number in range(file.header.pages))
                paths += itertools.chain(*(self.outputs(task, _UNREAD, page) for page in pages))
        return paths

    def passes_over(self, task: Task, header: Header) -> str | None:
        """Why an image is not for this job, if it is not."""
        return None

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
            started = time.perf_counter()
            with self._open(task) as file:
                outcome = self._run(task, file)
            if outcome.record["status"] != "skipped":
                outcome.record["seconds"] = round(time.perf_counter() - started, 4)
            return outcome
        except QuantizeError as error:
            # macOS keeps a file's attributes under its name, after "._", where a disk has no place.
            named_as_image = task.suffix.lower() in IMAGE_SUFFIXES and task.name[:2] != "._"
            if isinstance(error, NotAnImageError) and task.place.walked and not named_as_image:
                return unprocessed(task, "skipped", "not an image")
            return unprocessed(task, "failed", str(error))
        except MemoryError:
            return unprocessed(task, "failed", "there is not enough memory")
        except Exception as error:  # A fault of ours with one file must not stop the others.
            return unprocessed(
                task, "failed", f"internal error, {type(error).__name__}: {cause(error)}"
            )

    def _open(self, task: Task) -> contextlib.AbstractContextManager[ImageFile]:
        source = Path(self.policy.base, task.input) if task.data is None else task.data
        return open_image(source, self.options.max_pixels, streams=self.streams(task))

    def _run(self, task: Task, file: ImageFile) -> Outcome:
        options, header = self.options, file.header
        if reason := self.passes_over(task, header):
            return unprocessed(task, "skipped", reason)
        several = header.pages > 1 and options.page is None and self.by_page
        if several and task.place.file == STREAM:
            raise OutputError(f"its {header.pages} pages cannot share one stream; --page picks one")
        if self.policy.dry_run:
            paths = self.outputs(task, header, ".page1" * several) if task.place.writes else []
            return unprocessed(task, "skipped", "dry run", output=paths[0] if paths else None)
        if self.policy.crowded and header.pixels < _WORTH_THREADS:
            options = options.replaced(jobs=1)
        outcome = Outcome({"input": task.input, "status": "ok"})
        with budget.holding(header.pixels):
            if several:
                pages = [
                    self.process(Item(task, file, f".page{n}"), options.replaced(page=n), outcome)
                    for n in range(1, header.pages + 1)
                ]
                outcome.record |= self.merged(pages)
            else:
                outcome.record |= self.process(Item(task, file, ""), options, outcome)
            while outcome.files:  # Backwards, so that the first being there shows that all are.
                self._write(task, *outcome.files.pop(), outcome)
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
