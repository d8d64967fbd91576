"""`quantize compress`, for one file."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quantize.atomic import write_atomically
from quantize.batch.job import Item, Job
from quantize.batch.previews import before_and_after
from quantize.batch.tasks import IMAGE_SUFFIXES, Outcome, Task, unprocessed
from quantize.clustering.pooling import Pool
from quantize.compression.palette import Palettes, contribute, given_palette, shared_palette
from quantize.compression.pipeline import compress_picture
from quantize.compression.prepare import is_matted, must_strip, prepared
from quantize.compression.result import Compressed, original_bytes
from quantize.errors import BudgetError, OutputError
from quantize.formats.decoding.reader import read_picture
from quantize.formats.picture import Original, Picture
from quantize.formats.profiles import in_srgb
from quantize.options import FORMATS, CompressOptions
from quantize.pixels import unpack


class CompressJob(Job[CompressOptions]):
    in_place_hint = "; --in-place does that"

    def endings(self) -> tuple[str, ...]:
        return (f".{self.options.format or 'png'}",)

    def outputs(self, item: Item) -> list[str]:
        as_it_was = (
            item.header.animated and self.options.format is None and item.header.format in FORMATS
        )
        if as_it_was and item.task.suffix:
            return [item.task.namesake()]
        return [item.output(f".{item.header.format}" if as_it_was else self.endings()[0])]

    def existing(self, task: Task) -> tuple[list[str], bool]:
        found, whole = super().existing(task)
        may_keep = self.options.format is None or self.options.min_quality is not None
        if not found and may_keep and task.suffix.lower() in IMAGE_SUFFIXES:
            namesake = task.namesake()
            if os.path.isfile(namesake) and not self._is_input(task, namesake):
                return [namesake], True
        return found, whole

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> dict[str, Any]:
        picture, path = read_picture(item.content, options), self.outputs(item)[0]
        original = _original(picture)
        # One page cannot be kept as a file, nor can an original stand in for another format.
        replaceable = original.pages == 1 and options.format in (None, original.format)
        result = compress_picture(
            picture if replaceable else picture._replace(original=None), options
        )
        if reason := _kept(result, original, options):
            place, namesake = item.task.place, item.task.namesake()
            if (place.mark and not place.file) or self._is_input(item.task, namesake):
                return _kept_record(original, reason, None)
            if original.pages > 1 or (place.file and not replaceable):
                raise OutputError(f"{reason}, and the original cannot stand in for {path}")
            data = original_bytes(picture, options)
            outcome.files.append((namesake, data))
            record = _kept_record(original, reason + _unstripped(picture, options), namesake)
            return {**record, "bytes_out": len(data)}
        outcome.files.append((path, result.to_bytes()))
        return self._record(picture, result, path, outcome)

    def merged(self, pages: list[dict[str, Any]]) -> dict[str, Any]:
        return {**super().merged(pages), "bytes_out": sum(page["bytes_out"] for page in pages)}

    def _record(
        self, picture: Picture, result: Compressed, path: str, outcome: Outcome
    ) -> dict[str, Any]:
        record: dict[str, Any] = {"output": path, "bytes_in": _original(picture).size}
        record |= {"bytes_out": len(result.to_bytes()), "colors": len(result.palette)}
        if self.policy.measured:
            record["psnr"] = round(result.psnr, 2) if math.isfinite(result.psnr) else None
        if self.options.quality is not None or self.options.min_quality is not None:
            record["quality"] = round(result.quality, 2)
            record["quality_reached"] = result.quality >= (self.options.quality or 0)
        if self.policy.preview:
            outcome.previews = before_and_after(picture, result, self.policy.preview)
        return record


class InPlaceJob(CompressJob):
    def outputs(self, item: Item) -> list[str]:
        return [item.task.input]

    def existing(self, task: Task) -> tuple[list[str], bool]:
        return [], False

    def screen(self, task: Task) -> Outcome | None:
        if task.place.walked and task.verdict is None and os.path.islink(task.input):
            return unprocessed(task, "skipped", "a link, which may lead out of the folder")
        return super().screen(task)

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> dict[str, Any]:
        picture, path = read_picture(item.content, options), item.task.input
        original = _original(picture)

        def left(reason: str) -> dict[str, Any]:
            return _kept_record(original, reason + _unstripped(picture, options), path)

        if original.format not in FORMATS or options.format not in (None, original.format):
            own, other = original.format.upper(), (options.format or "png").upper()
            return left(f"a {own} cannot become a {other} in place")
        options = options.replaced(format=original.format, metadata=options.metadata or "keep")
        if _is_done(picture, options):
            return left("it is a palette image already")
        result = compress_picture(picture, options)
        if reason := _kept(result, original, options):
            return left(reason)
        write_atomically(Path(self.policy.base, path), result.to_bytes(), durable=True)
        return self._record(picture, result, path, outcome)

    def merged(self, pages: list[dict[str, Any]]) -> dict[str, Any]:
        return pages[0]


@dataclass(frozen=True, eq=False, repr=False)
class CompressSurvey(Job[CompressOptions]):
    """The first pass of `--shared-palette`."""

    in_place: bool = False  # Then a file that cannot be replaced has no say.

    def process(self, item: Item, options: CompressOptions, outcome: Outcome) -> dict[str, Any]:
        if item.header.format in FORMATS or not self.in_place:
            picture = prepared(in_srgb(read_picture(item.content, options)), options)
            outcome.parts.append(contribute(picture, options))
        return {}


def with_palette(options: CompressOptions, pool: Pool | None) -> CompressOptions:
    """The options with a shared palette fitted, or a palette file read, once for all inputs."""
    palette = given_palette(options) if pool is None else shared_palette(pool, options)
    return options if palette is None else options.replaced(palette=unpack(palette), colors=None)


def _original(picture: Picture) -> Original:
    assert picture.original is not None
    return picture.original


def _kept(result: Compressed, original: Original, options: CompressOptions) -> str | None:
    if result.kept and original.size > (options.max_size or original.size):
        raise BudgetError(f"{result.kept} in {options.max_size:,} bytes")
    return result.kept


def _unstripped(picture: Picture, options: CompressOptions) -> str:
    return "; its metadata is not stripped" if must_strip(picture, options) else ""


def _kept_record(original: Original, reason: str, output: str | None) -> dict[str, Any]:
    sizes = {"bytes_in": original.size, "bytes_out": original.size}
    return {
        "status": "kept",
        "reason": reason,
        "output": output,
        **sizes,
        "colors": None,
        "psnr": None,
    }


def _is_done(picture: Picture, options: CompressOptions) -> bool:
    """Whether it meets the options as it is, so that another run could only add loss."""
    original = _original(picture)
    if original.size > (options.max_size or original.size) or not (
        original.indexed or original.format != "png"
    ):
        return False
    loose = options.replaced(colors=None) if options.colors == "auto" else options
    ready = prepared(picture, loose)
    if must_strip(picture, options) or is_matted(picture, ready, options):
        return False
    return Palettes(ready, loose).exact is not None
