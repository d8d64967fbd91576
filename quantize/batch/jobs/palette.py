"""`quantize palette`, for one file."""

import os
from dataclasses import dataclass
from typing import Any

from quantize.batch.job import Item, Job
from quantize.batch.previews import thumbnail
from quantize.batch.tasks import Outcome
from quantize.formats.palettes.text import as_records
from quantize.options import PaletteOptions
from quantize.palettes.extraction import Palette, contribute, palette_of, read_pixels


def described(palette: Palette) -> dict[str, Any]:
    colours = as_records(palette.colors.tolist(), palette.shares.tolist())
    return {"colors": colours, "roles": palette.roles}


@dataclass(frozen=True)
class PaletteJob(Job[PaletteOptions]):
    format: str = "json"

    def endings(self) -> tuple[str, ...]:
        return (f".{self.format}",)

    def process(self, item: Item, options: PaletteOptions, outcome: Outcome) -> dict[str, Any]:
        pixels, place = read_pixels(item.file, options), item.task.place
        palette = palette_of(pixels, options)
        record = described(palette)
        if place.writes:
            (record["output"],) = self.outputs_of(item)
            data = palette.to_bytes(self.format, os.path.splitext(item.task.name)[0])
            outcome.files.append((record["output"], data))
        if self.policy.preview:
            outcome.previews = [thumbnail(pixels, self.policy.preview)]
        return record


class PaletteSurvey(Job[PaletteOptions]):
    """One file's part in `--shared-palette`."""

    def process(self, item: Item, options: PaletteOptions, outcome: Outcome) -> dict[str, Any]:
        outcome.parts.append(contribute(read_pixels(item.file, options), options))
        return {}
