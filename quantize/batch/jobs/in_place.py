"""`quantize compress --in-place` and `--check`, for one file."""

import os
from dataclasses import dataclass
from pathlib import Path

from quantize.atomic import check_replaceable
from quantize.batch import replacing
from quantize.batch.job import Item
from quantize.batch.jobs.compress import (
    CompressJob,
    Record,
    checked_original,
    kept_record,
    lossless_record,
    misnamed,
)
from quantize.batch.tasks import IMAGE_SUFFIXES, Outcome, Task, unprocessed
from quantize.compression.lossless import repacked
from quantize.compression.original import check_budget, why_another_format, why_keep
from quantize.compression.pipeline import quantise
from quantize.errors import AccessError, OutputError
from quantize.formats.picture import Header, Metadata, Picture, SourceFile
from quantize.options import CompressOptions


@dataclass(frozen=True, eq=False, repr=False)
class InPlaceJob(CompressJob):
    min_saving: float = 0
    check: bool = False  # Then nothing is written.
    by_page = False

    def streams(self, task: Task) -> bool:
        return False

    def outputs(self, task: Task, header: Header, page: str) -> list[str]:
        return [task.input]

    def existing(self, task: Task) -> tuple[list[str], bool]:
        return [], False

    def possible_outputs(self, task: Task) -> list[str]:
        return []

    def screen(self, task: Task) -> Outcome | None:
        if task.place.walked and task.verdict is None and os.path.islink(task.input):
            return unprocessed(task, "skipped", "a link, which may lead out of the folder")
        return super().screen(task)

    def passes_over(self, task: Task, header: Header) -> str | None:
        if reason := misnamed(task, header):
            if self.options.metadata == "strip" and task.suffix.lower() in IMAGE_SUFFIXES:
                raise OutputError(f"{reason}, so it is not stripped unless it is named")
            return reason
        return super().passes_over(task, header)

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> Record:
        options = options.replaced(metadata=options.metadata or "keep")
        header = item.file.header
        if options.metadata == "keep" and (reason := why_another_format(header, options)):
            return kept_record(SourceFile(header, item.file.size, None), reason, item.task.input)
        picture = item.file.read_with_source(options, every_page=options.metadata == "strip")
        assert picture.source is not None
        data, record = self._better(picture, options, item.task.input, outcome)
        if data is None or data == picture.source.data:
            return record
        path = Path(self.policy.base, item.task.input)
        try:
            if self.check:
                check_replaceable(path)
            else:
                replacing.replace(path, item.file.status, picture.source, data)
        except AccessError as error:
            if options.metadata == "strip":
                raise
            outcome.previews = []
            return {"status": "skipped", "reason": str(error)}
        return record

    def _better(
        self, picture: Picture, options: CompressOptions, path: str, outcome: Outcome
    ) -> tuple[bytes | None, Record]:
        """The verified bytes that should replace the file, if any."""
        source, result = picture.source, None
        assert source is not None
        if not (kept := why_keep(picture, options, None, in_place=True)):
            result = quantise(picture, options.replaced(format=source.header.format))
            kept = why_keep(picture, options, result, in_place=True, min_saving=self.min_saving)
        if result and not kept:
            # The next run will pack it again, and has to find nothing to gain.
            again = replacing.verify(data := result.data, result.image, result.indexed, options)
            packed = repacked(again._replace(source=source._replace(data=data)), options)
            if packed and len(packed) < len(data):
                replacing.verify(data := packed, result.image, result.indexed, options)
            return data, self._record(picture, result, path, outcome) | {"bytes_out": len(data)}
        assert kept
        if result and kept.repacked:
            replacing.verify(kept.repacked, result.image, None, options)
            return kept.repacked, lossless_record(source, kept.repacked, path)
        if result:
            check_budget(source.size, kept.reason, options)
        packed = None if kept.untouched else repacked(picture, options)
        if packed and len(packed) < source.size * (1 - self.min_saving):
            bare = picture._replace(metadata=Metadata())
            replacing.verify(packed, picture if options.metadata == "keep" else bare, None, options)
            return packed, lossless_record(source, packed, path)
        strips = source.data is not None and options.metadata != "keep"
        if strips and (data := checked_original(picture, source, options)) != source.data:
            return data, lossless_record(source, data, path)
        return None, kept_record(source, kept.reason, path)
