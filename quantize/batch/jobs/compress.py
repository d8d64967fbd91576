"""`quantize compress`, for one file."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quantize.atomic import check_replaceable
from quantize.batch import replacing
from quantize.batch.job import Item, Job
from quantize.batch.previews import before_and_after
from quantize.batch.tasks import IMAGE_SUFFIXES, SUFFIXES, Outcome, Task
from quantize.clustering.pooling import Pool, contribution
from quantize.compression.analyse import analyse
from quantize.compression.candidate import Candidate
from quantize.compression.constraints import given_palette
from quantize.compression.original import check_budget, original_bytes, why_another_format, why_keep
from quantize.compression.palette import shared_palette
from quantize.compression.pipeline import quantise
from quantize.compression.prepare import animation_format, in_memory, output_format, prepare
from quantize.errors import AccessError, OutputError
from quantize.formats.picture import Header, Metadata, Picture, SourceFile
from quantize.formats.profiles import in_srgb
from quantize.options import OWN_FORMATS, CompressOptions
from quantize.pixels import unpack

Record = dict[str, Any]


class CompressJob(Job[CompressOptions]):
    in_place_hint = "; --in-place does that"

    def streams(self, task: Task) -> bool:
        return not task.place.walked or task.suffix.lower() in IMAGE_SUFFIXES

    def endings(self) -> tuple[str, ...]:
        return (f".{self.options.format or 'png'}",)

    def outputs(self, task: Task, header: Header, page: str) -> list[str]:
        as_it_was = (
            header.frames > 1 and self.options.format is None and header.format in OWN_FORMATS
        )
        if as_it_was and task.suffix:
            return [task.namesake()]
        own = animation_format(header.format if header.frames > 1 else None)
        return [task.output(f".{self.options.format or own}", page)]

    def existing(self, task: Task) -> tuple[list[str], bool]:
        found, whole = super().existing(task)
        may_keep = self.options.format is None or self.options.min_quality is not None
        if not found and may_keep and task.suffix.lower() in IMAGE_SUFFIXES:
            namesake = task.namesake()
            if os.path.isfile(namesake) and not self._is_input(task, namesake):
                return [namesake], True
        return found, whole

    def possible_outputs(self, task: Task) -> list[str]:
        own = [task.output(f".{kind}") for kind in OWN_FORMATS if not task.suffix]
        own += [task.output(".gif")] * (task.suffix.lower() not in IMAGE_SUFFIXES)
        return [*super().possible_outputs(task), task.namesake(), *own]

    def passes_over(self, task: Task, header: Header) -> str | None:
        if self.options.resize and task.is_nine_patch:
            raise OutputError("it is a nine-patch, whose border cannot be resized")
        return None

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> Record:
        picture = item.file.stream(options)
        source = picture.source
        assert source is not None
        (path,) = self.outputs_of(item)
        result = quantise(picture, options.replaced(format=output_format(picture, options)))
        if not (kept := why_keep(picture, options, result)):
            outcome.files.append((path, result.data))
            return self._record(picture, result, path, outcome)
        reason, repacked, _ = kept
        if repacked:
            outcome.files.append((path, repacked))
            return lossless_record(source, repacked, path)
        check_budget(source.size, reason, options)
        place, namesake = item.task.place, item.task.namesake()
        beside_input = (place.mark and not place.file) or self._is_input(item.task, namesake)
        if beside_input and options.metadata != "strip":
            return kept_record(source, reason, None)
        of_another_format = options.format not in (None, source.header.format)
        if source.data is None or (place.file and of_another_format):
            raise OutputError(f"{reason}, and the original cannot stand in for {path}")
        data = checked_original(picture, source, options)
        if beside_input and data == source.data:
            return kept_record(source, reason, None)
        outcome.files.append((namesake, data))
        return {**kept_record(source, reason, namesake), "bytes_out": len(data)}

    def merged(self, pages: list[Record]) -> Record:
        return {**super().merged(pages), "bytes_out": sum(page["bytes_out"] for page in pages)}

    def _record(self, picture: Picture, result: Candidate, path: str, outcome: Outcome) -> Record:
        assert picture.source is not None
        record: Record = {"output": path, "bytes_in": picture.source.size}
        record |= {"bytes_out": len(result.data), "colors": len(result.palette)}
        if self.policy.measured:
            record["psnr"] = round(result.psnr, 2) if math.isfinite(result.psnr) else None
        targets = self.options.quality, self.options.min_quality, self.options.max_size
        if targets != (None, None, None) or self.policy.preview:
            record["quality"] = round(result.score, 2)
            record["quality_reached"] = (
                self.options.quality is None or result.score >= self.options.quality
            )
        if self.policy.preview:
            outcome.previews, outcome.spot = before_and_after(picture, result, self.policy.preview)
        return record


@dataclass(frozen=True, eq=False, repr=False)
class CompressSurvey(Job[CompressOptions]):
    """The first pass of `--shared-palette`."""

    in_place: bool = False  # Then a file that cannot be replaced has no say.

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> Record:
        if not self.in_place or self._replaceable(item, options):
            image = prepare(in_srgb(item.file.read(options)), options)
            image = in_memory(image, options.max_pixels)
            outcome.parts.append(contribution(analyse(image, options).colours))
        return {}

    def _replaceable(self, item: Item, options: CompressOptions) -> bool:
        task, header = item.task, item.file.header
        try:
            check_replaceable(Path(self.policy.base, task.input))
        except AccessError:
            return False
        link = task.place.walked and os.path.islink(task.input)
        holds_more = header.extra and options.metadata != "strip"
        return not (
            link or holds_more or why_another_format(header, options) or misnamed(task, header)
        )


def with_palette(options: CompressOptions, pool: Pool | None) -> CompressOptions:
    """The options with a shared palette fitted, or a palette file read, once for all inputs."""
    palette = given_palette(options) if pool is None else shared_palette(pool, options)
    return options if palette is None else options.replaced(palette=unpack(palette), colors=None)


def misnamed(task: Task, header: Header) -> str | None:
    """A search replaces no backup, nor any other file that is an image only by its content."""
    if task.place.walked and task.suffix.lower() not in SUFFIXES[header.format]:
        return "its suffix is not its format's"
    return None


def checked_original(picture: Picture, source: SourceFile, options: CompressOptions) -> bytes:
    if (data := original_bytes(source, options)) != source.data:
        whole = in_memory(picture, options.max_pixels)
        replacing.verify(data, whole._replace(metadata=Metadata()), None, options)
    return data


def lossless_record(source: SourceFile, data: bytes, output: str) -> Record:
    sizes = {"bytes_in": source.size, "bytes_out": len(data)}
    return {"output": output, **sizes, "colors": None, "psnr": None}


def kept_record(source: SourceFile, reason: str, output: str | None) -> Record:
    record = {"status": "kept", "reason": reason, "output": output}
    return {
        **record,
        "bytes_in": source.size,
        "bytes_out": source.size,
        "colors": None,
        "psnr": None,
    }
