"""`quantize.extract_palette`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quantize import notebook
from quantize.atomic import write_atomically
from quantize.clustering.elbow import palette_size
from quantize.clustering.palette import fit_entries
from quantize.clustering.pooling import Contribution, Pool, contribution
from quantize.clustering.summary import ColourSummary, summarise_visible
from quantize.colour.spaces import SPACES
from quantize.errors import naming
from quantize.formats.decoding.reader import ImageLike, read_picture
from quantize.formats.palettes.files import encode_palette
from quantize.formats.palettes.text import as_hex
from quantize.formats.profiles import in_srgb
from quantize.mapping.nearest import map_nearest
from quantize.mapping.target import Target
from quantize.options import (
    MOST_THEME_COLOURS,
    PALETTE_FORMATS,
    OutlierOptions,
    PaletteOptions,
    format_named,
)
from quantize.options.base import with_options
from quantize.palettes.roles import roles_of
from quantize.palettes.shades import true_colours
from quantize.palettes.theme import fit_theme
from quantize.pixels import OPAQUE, is_opaque, pack_colours, to_hex, unpack
from quantize.threads import strips

# By effort: a JPEG is decoded at a reduced scale that leaves this many pixels for each colour.
_PIXELS_PER_COLOUR = {1: 1 << 10, 2: 1 << 12, 3: 1 << 13, 4: 1 << 15, 5: 1 << 40}
_LEAST_COLOURS = 8


@dataclass(frozen=True, eq=False)
class Palette:
    colors: np.ndarray  # k x 3 sRGB levels, the largest share first.
    shares: np.ndarray  # Of the visible pixels. They sum to 1.

    def __len__(self) -> int:
        return len(self.colors)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.colors, dtype)

    def _repr_html_(self) -> str:
        shares = zip(self.hex, map("{:.1%}".format, self.shares), strict=True)
        roles = ((code, name) for name, code in self.roles.items())
        return notebook.swatches(shares) + notebook.swatches(roles)

    @property
    def hex(self) -> list[str]:
        return [to_hex(pixel) for pixel in pack_colours(self.colors)]

    @property
    def roles(self) -> dict[str, str]:
        """Hex colours for `dominant`, `accent`, `background` and `text`."""
        return {name: as_hex(colour) for name, colour in roles_of(self.colors, self.shares).items()}

    def to_bytes(self, format: str = "json", name: str = "Palette") -> bytes:
        kind = format_named(f"palette.{format}", PALETTE_FORMATS)
        return encode_palette(self.colors.tolist(), self.shares.tolist(), self.roles, kind, name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it in the format that the suffix names."""
        kind = format_named(path, PALETTE_FORMATS)
        write_atomically(Path(path), self.to_bytes(kind, Path(path).stem))


@with_options(PaletteOptions)
def extract_palette(image: ImageLike | Iterable[ImageLike], options: PaletteOptions) -> Palette:
    """The colours of an image and their shares. Several images give one shared palette."""
    if isinstance(image, np.ndarray) and image.ndim == 2 and image.shape[1] in (3, 4):
        image = image[None]  # A list of colours.
    if not isinstance(image, list | tuple | Iterator):
        with naming(image):
            return palette_of(read_pixels(image, options), options)
    pool = Pool()
    for one in image:
        with naming(one):
            pool.add(contribute(read_pixels(one, options), options))
    return pooled_palette(pool, options)


def palette_of(pixels: np.ndarray, options: PaletteOptions) -> Palette:
    entries = _fit(_summary(pixels, options), options)
    return _ranked(entries, _areas(pixels, entries, options))


def contribute(pixels: np.ndarray, options: PaletteOptions) -> Contribution:
    return contribution(_summary(pixels, options))


def pooled_palette(pool: Pool, options: PaletteOptions) -> Palette:
    entries, (colours, areas) = _fit(pool.summary(options.seed), options), pool.areas()
    if not len(colours):
        return _ranked(entries, np.zeros(len(entries)))
    labels = map_nearest(colours[None], _target(entries, options), 1)[0]
    return _ranked(entries, np.bincount(labels, areas, len(entries)))


def read_pixels(image: Any, options: PaletteOptions) -> np.ndarray:
    """The pixels that count, in sRGB."""
    enough = None
    if options.colors != "auto" and not options.drop_outliers:
        enough = max(options.count, _LEAST_COLOURS) * _PIXELS_PER_COLOUR[options.effort]
    picture = in_srgb(read_picture(image, options, enough=enough))
    if not options.drop_outliers:
        return picture.pixels
    from quantize.outliers.detection import inspect  # Most runs need none of its kernels.

    found = inspect(picture, OutlierOptions(method="both", seed=options.seed, jobs=options.jobs))
    return np.where(found.mask.reshape(picture.pixels.shape), np.uint32(0), picture.pixels)


def _summary(pixels: np.ndarray, options: PaletteOptions) -> ColourSummary:
    return (true_colours if options.is_theme else summarise_visible)(pixels, options)


def _fit(colours: ColourSummary, options: PaletteOptions) -> np.ndarray:
    keep = pack_colours(options.keep)
    k = palette_size(colours, options, len(keep)) if options.colors == "auto" else options.count
    if options.is_theme and (options.style or k <= MOST_THEME_COLOURS):
        return fit_theme(colours, k, keep, options, fill=options.colors is not None)
    return fit_entries(colours, k, options, keep)


def _target(entries: np.ndarray, options: PaletteOptions) -> Target:
    return Target(entries, SPACES[options.space], entries[:0])


def _areas(pixels: np.ndarray, entries: np.ndarray, options: PaletteOptions) -> np.ndarray:
    """The pixels nearest to each entry. A translucent one counts by its alpha."""
    areas = np.zeros(len(entries))
    for rows in strips(pixels, 1 << 21) if len(entries) else ():
        part, cover = pixels[rows], None
        if not is_opaque(part):
            part, cover = part | OPAQUE, (part >> 24).reshape(-1) / 255
        labels = map_nearest(part, _target(entries, options), options.threads)
        areas += np.bincount(labels.reshape(-1), cover, len(entries))
    return areas


def _ranked(entries: np.ndarray, areas: np.ndarray) -> Palette:
    order = np.lexsort((entries, -areas))
    return Palette(unpack(entries[order])[:, :3].copy(), areas[order] / (areas.sum() or 1))
