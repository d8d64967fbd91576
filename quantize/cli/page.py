"""`--report`: one self-contained page. Records go in as JSON, and its script sets them as text."""

import base64
import json
from importlib import resources

from quantize.batch.tasks import Outcome
from quantize.cli.terminal import plain

_PICTURE_BYTES = 24_000_000  # In all. Once they are spent, further rows have no pictures.
_BYTES_A_PIXEL = 2.2
_SIDES = (128, 640)
_LISTED = 20  # Regions of one file.


class Page:
    def __init__(self, command: str, files: int) -> None:
        self._command, self._room = command, _PICTURE_BYTES
        self._rows: list[str] = []
        fitting = (_PICTURE_BYTES / _BYTES_A_PIXEL / max(files, 1)) ** 0.5
        self.side = int(min(max(fitting, _SIDES[0]), _SIDES[1]))

    def add(self, outcome: Outcome) -> None:
        row = {
            key: plain(value) if isinstance(value, str) else value
            for key, value in outcome.record.items()
        }
        row.pop("pages", None)
        row["spot"] = outcome.spot
        if "regions" in row:
            row["found"], row["regions"] = len(row["regions"]), row["regions"][:_LISTED]
        # A clean file's overlay shows nothing, so it leaves half of the room to the others.
        spare = _PICTURE_BYTES // 2 if row.get("found") == 0 else 0
        if (needed := sum(map(len, outcome.previews))) <= self._room - spare:
            self._room -= needed
            row["pictures"] = [base64.b64encode(picture).decode() for picture in outcome.previews]
        self._rows.append(json.dumps(row))

    def render(self, summary: list[str]) -> bytes:
        head = json.dumps({"command": self._command, "summary": summary})
        data = f"[{','.join([head, *self._rows])}]".replace("<", "\\u003c")
        template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
        return template.replace("{{data}}", data).encode()
