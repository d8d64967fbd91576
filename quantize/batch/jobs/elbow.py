"""`quantize elbow`, for its one file."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

from quantize.batch.job import Item, Job
from quantize.batch.tasks import Outcome
from quantize.elbow.curve import trace_curve
from quantize.options import ElbowOptions


@dataclass(frozen=True)
class ElbowJob(Job[ElbowOptions]):
    format: str = "png"

    def endings(self) -> tuple[str, ...]:
        return (f"-elbow.{self.format}",)

    def process(self, item: Item, options: ElbowOptions, outcome: Outcome) -> dict[str, Any]:
        elbow, place = trace_curve(item.file, options), item.task.place
        curve = [
            {**dataclasses.asdict(s), "dunn": s.dunn if math.isfinite(s.dunn) else None}
            for s in elbow.curve
        ]
        record: dict[str, Any] = {"k": elbow.k, "curve": curve}
        if place.writes:
            (record["output"],) = self.outputs_of(item)
            outcome.files.append((record["output"], elbow.to_bytes(self.format)))
        return record
