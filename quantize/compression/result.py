"""What `quantize.compress` returns."""

import dataclasses
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize.atomic import write_atomically
from quantize.compression.candidate import Candidate, RemappedImage
from quantize.compression.original import Kept, check_budget, original_bytes, why_keep
from quantize.compression.prepare import in_memory, prepare
from quantize.compression.stages import in_format
from quantize.errors import OutputError
from quantize.formats.decoding.reader import stream_limit
from quantize.formats.picture import Picture
from quantize.formats.profiles import profile_of
from quantize.lazy import lazy
from quantize.options import FORMATS, CompressOptions, format_named
from quantize.options.checks import MAX_COLORS
from quantize.pixels import is_opaque, unpack


@dataclass(frozen=True, eq=False, repr=False)
class Compressed:
    """An image as a palette and indices. It is scored and encoded when that is first needed."""

    _picture: Picture  # As decoded.
    _options: CompressOptions  # As given.
    _best: Candidate
    _compress: Callable[[Picture, CompressOptions], "Compressed"]  # For a format that needs it.

    def __repr__(self) -> str:
        image = self._best.image
        shape = ((len(image.timing.delays),) if image.timing else ()) + image.frames.shape[1:]
        return f"<Compressed {self.format}, {shape}, {len(self.palette)} colours>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A stream of frames cannot be pickled, so they are read."""
        picture = in_memory(self._picture, stream_limit(self._options.max_pixels))
        best = self._best
        if best.image.stream:
            best = dataclasses.replace(best, image=best.image._replace(stream=None))
        return Compressed, (picture, self._options, best, self._compress)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.palette[self.indices], dtype)

    def _repr_html_(self) -> str:
        from quantize import notebook

        before = Image.fromarray(unpack(self._picture.frames[0]))
        facts = f"{len(self.palette)} colours, {len(self._best.data):,} bytes"
        after = f"after: {facts}, quality {self.quality:.1f}"
        if self._picture.timing:
            after += " (the first frame)"
        return notebook.figures(
            {"before": notebook.png_of(before), after: notebook.png_of(self.to_pil())}
        )

    @property
    def format(self) -> str:
        return str(self._best.options.format)

    @lazy
    def palette(self) -> np.ndarray:
        """k x 3 levels, or k x 4 if any entry is not opaque."""
        entries = self._best.palette
        return unpack(entries)[:, : 3 if is_opaque(entries) else 4].copy()

    @property
    def indices(self) -> np.ndarray:
        """Height x width, or frames x height x width for an animation. Read-only."""
        frames = self._best.indexed.frames.view()
        frames.flags.writeable = False
        return frames if self._picture.timing else frames[0]

    @property
    def icc_profile(self) -> bytes | None:
        """The profile that the palette's levels are in. None is sRGB."""
        return profile_of(self._best.image.appearance)

    @property
    def quality(self) -> float:
        """The score on the SSIMULACRA2 scale."""
        return self._best.score

    @property
    def psnr(self) -> float:
        """In decibels. With alpha, the error is the mean of those on black and on white."""
        return self._best.psnr

    @property
    def kept(self) -> str | None:
        """Why the original's own pixels make the better file, if they do."""
        return self._kept and self._kept.reason

    @lazy
    def _kept(self) -> Kept | None:
        return why_keep(self._picture, self._options, self._best)

    def to_pil(self) -> Image.Image:
        """The image, or an animation's first frame, in mode P."""
        used, indices = np.arange(len(self.palette)), self._best.indexed.frames[0]
        if len(used) > MAX_COLORS:
            used, indices = np.unique(indices, return_inverse=True)
        image, palette = Image.fromarray(indices.astype(np.uint8)), self.palette[used]
        appearance = self._best.image.appearance
        image.putpalette(palette[:, :3].tobytes())
        if self.palette.shape[1] == 4:
            image.info["transparency"] = palette[:, 3].tobytes()
        if self.icc_profile:
            image.info["icc_profile"] = self.icc_profile
        if appearance.density and appearance.absolute:
            image.info["dpi"] = appearance.density
        return image

    def to_bytes(self, format: str | None = None) -> bytes:
        """The file. That is the original, if it is `kept` and of the same format."""
        kind, source = format_named(f"image.{format or self.format}", FORMATS), self._picture.source
        if kind != self.format:
            return self._in_format(kind).to_bytes()
        if self._kept and self._kept.repacked:
            return self._kept.repacked
        if source and source.header.format == kind and self.kept:
            data = original_bytes(source, self._options)
            check_budget(len(data), self.kept, self._options)
            return data
        if self._options.min_quality is not None and self.quality < self._options.min_quality:
            raise OutputError(f"{self.kept}, and there is no original {kind.upper()} to keep")
        return self._best.data

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file, in the format that the suffix names."""
        write_atomically(Path(path), self.to_bytes(format_named(path, FORMATS)))

    def _in_format(self, kind: str) -> "Compressed":
        """The same indices, unless that format needs other pixels or another size."""
        options = self._options.replaced(format=kind)
        best = self._best
        if (
            self._picture.timing
            or options.max_size is not None
            or not isinstance(best, RemappedImage)
        ):
            return self._compress(self._picture, options)
        if (image := prepare(self._picture, options)).frames is not best.image.frames:
            return self._compress(self._picture, options)
        same = in_format(best, image, options)
        return Compressed(self._picture, options, same, self._compress)
