"""`quantize outliers`, for one file."""

import dataclasses
import io
import os
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from quantize.batch.job import Item, Job
from quantize.batch.previews import thumbnail
from quantize.batch.tasks import STREAM, Outcome, Task
from quantize.formats.picture import Header
from quantize.options import OutlierOptions
from quantize.outliers.detection import inspect


@dataclass(frozen=True)
class OutlierJob(Job[OutlierOptions]):
    heat_map: bool = False

    def endings(self) -> tuple[str, ...]:
        return ("-outliers.png", "-mask.png", "-heat.png")[: 3 if self.heat_map else 2]

    def outputs(self, task: Task, header: Header, page: str) -> list[str]:
        """A named file is the overlay, and the others lie beside it."""
        overlay, *others = super().outputs(task, header, page)
        if task.place.file:
            beside = [os.path.splitext(overlay)[0] + ending for ending in self.endings()[1:]]
            others = [] if overlay == STREAM else beside
        return [overlay, *others]

    def process(self, item: Item, options: OutlierOptions, outcome: Outcome) -> dict[str, Any]:
        found, paths = inspect(item.file.read(options), options), self.outputs_of(item)
        overlay = found.overlay()
        drawings = {
            "overlay": lambda: overlay,
            "mask": lambda: Image.fromarray(found.mask * np.uint8(255)),
            "heat_map": found.heat_map,
        }
        record: dict[str, Any] = {"mask": None}
        for (key, draw), path in zip(drawings.items(), paths, strict=False):
            file, record[key] = io.BytesIO(), path
            draw().save(file, "PNG", compress_type=zlib.Z_RLE)  # Quick, and small on photos.
            outcome.files.append((path, file.getvalue()))
        if self.policy.preview:
            outcome.previews = [thumbnail(overlay, self.policy.preview)]
        regions = [
            {key: value for key, value in dataclasses.asdict(region).items() if value is not None}
            | {"score": round(region.score, 2)}
            for region in found.regions
        ]
        return {
            **record,
            "flagged": found.flagged,
            "threshold": round(found.threshold, 3),
            "regions": regions,
        }

    def merged(self, pages: list[dict[str, Any]]) -> dict[str, Any]:
        return {**max(pages, key=lambda page: page["flagged"]), "pages": pages}
