"""The one decision to keep the original file, and the bytes that then stand for it."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from quantize.compression.candidate import Candidate
from quantize.compression.constraints import constrain
from quantize.compression.lossless import lossless_under
from quantize.compression.prepare import in_memory, is_resized, prepare
from quantize.compression.remap import remap_exactly
from quantize.errors import BudgetError, InputError
from quantize.formats.picture import Header, Picture, SourceFile
from quantize.options import OWN_FORMATS, CompressOptions
from quantize.pixels import OPAQUE, VISIBLE

LEAST_SCORE_IN_PLACE = 70  # Unless the options ask for some loss.
_WORTH_A_TRIAL = 0.45  # From this share of the source, packing that better may beat a result.
_ROW_STEP = 32
_INDEXED = "it is a palette image already"
_DEEP = "it has 16 bits a channel, which would be lost; -k or --quality accepts that"


class Kept(NamedTuple):
    """The original's pixels are the better result."""

    reason: str
    repacked: bytes | None = None  # A file of them in the result's format, if it is to be used.
    untouched: bool = False  # Whether they may not even be packed again.


def why_keep(
    picture: Picture,
    options: CompressOptions,
    result: Candidate | None,
    *,
    in_place: bool = False,
    min_saving: float = 0,
) -> Kept | None:
    """Without a result, it gives what holds whatever the result, which saves the work."""
    source = picture.source
    if in_place and source and (reason := _why_leave(picture, source, options)):
        return Kept(reason, untouched=reason not in (_INDEXED, _DEEP))
    if result is None:
        return None
    if options.min_quality is not None and result.score < options.min_quality:
        best = math.floor(result.score * 10) / 10
        return Kept(f"quality {options.min_quality:g} is out of reach (the best is {best})")
    # A given palette sets the indices too, which a new file has to have.
    fits = result.exact and (in_place or options.palette is None)
    satisfies = bool(source and _satisfies(picture, source, options, fits))
    if source and satisfies:
        size = source.size
        with contextlib.suppress(InputError):
            if options.metadata == "strip":
                size = 0  # One that cannot be stripped satisfies nothing.
                size = len(original_bytes(source, options))
        if len(result.data) >= size > 0:
            return Kept(f"the result would not be smaller ({len(result.data):,} bytes)")
        if size * (1 - min_saving) < len(result.data) < size <= (options.max_size or size):
            return Kept(f"the result would save under {100 * min_saving:g}%")
    if in_place and not _asks_for_loss(options) and result.score < LEAST_SCORE_IN_PLACE:
        score = math.floor(result.score)
        reason = f"the result would score only {score}; -k or --quality accepts that"
        return Kept(reason, None if satisfies else lossless_under(math.inf, result))
    may_beat = source and _may_beat(result, source, options)
    if may_beat and (repacked := lossless_under(len(result.data), result)):
        return Kept(f"it is smaller without loss ({len(repacked):,} bytes)", repacked)
    return None


def _may_beat(result: Candidate, source: SourceFile, options: CompressOptions) -> bool:
    """Whether a file without a palette would do, and is worth a trial."""
    if options.colors is not None or options.palette is not None or options.keep:
        return False
    if result.exact or source.header.format == "jpeg" or result.options.format == "gif":
        return False
    if len(result.data) > _WORTH_A_TRIAL * source.size or result.options.format == "webp":
        return True
    # A badly packed source hides that it is a plain ramp, which dither has made busier.
    pixels, indices = result.image.pixels[::_ROW_STEP], result.indexed.indices[::_ROW_STEP]
    bends = np.count_nonzero(np.diff(pixels[:, 2:] - pixels[:, :-2]))
    return bool(bends < np.count_nonzero(np.diff(indices)))


def _asks_for_loss(options: CompressOptions) -> bool:
    asks = options.colors, options.palette, options.quality, options.min_quality, options.max_size
    return any(ask is not None for ask in asks)


def _satisfies(picture: Picture, source: SourceFile, options: CompressOptions, fits: bool) -> bool:
    """Whether the original is what was asked for. `fits` says if the palette holds its colours."""
    if source.data is None or options.format not in (None, source.header.format):
        return False
    if options.format == "bmp" and not source.header.indexed:
        return False
    if not fits and (options.colors is not None or options.palette is not None):
        return False
    if is_resized(picture, options.resize) or (options.fps and picture.timing):
        return False
    if options.matte is None and options.alpha_threshold is None:
        return True
    least = 0 if options.alpha_threshold == 0 else VISIBLE
    return not any(((frame >= least) & (frame < OPAQUE)).any() for frame, _ in picture.shown())


def why_another_format(header: Header, options: CompressOptions) -> str | None:
    if header.format in OWN_FORMATS and options.format in (None, header.format):
        return None
    own, other = header.format.upper(), (options.format or "png").upper()
    return f"a {own} cannot become a {other} in place"


def _why_leave(picture: Picture, source: SourceFile, options: CompressOptions) -> str | None:
    """What only holds where the result would be the only copy."""
    header = source.header
    if reason := why_another_format(header, options):
        return reason
    if header.extra and options.metadata != "strip":
        return f"it holds {header.extra}, which would be lost"
    if picture.residual is not None and not _asks_for_loss(options):
        return _DEEP
    if (header.indexed or header.format != "png") and source.size <= (options.max_size or math.inf):
        # Another run could only add loss.
        loose = options.replaced(colors=None) if options.colors == "auto" else options
        image = in_memory(prepare(picture, loose), options.max_pixels)
        fits = remap_exactly(image, constrain(image, loose)) is not None
        unasked = header.indexed and not _asks_for_loss(options)
        if (fits or unasked) and _satisfies(picture, source, options, fits):
            return _INDEXED
    return None


def original_bytes(source: SourceFile, options: CompressOptions) -> bytes:
    """The file, less the metadata that the options do not keep. By default that is its position."""
    assert source.data is not None
    if options.metadata == "keep":
        return source.data
    from quantize.formats.scrubbing.files import scrubbed  # Most runs keep no original.

    return scrubbed(source.data, source.header.format, strip=options.metadata == "strip")


def check_budget(size: int, reason: str, options: CompressOptions) -> None:
    """An original that is kept for its quality has to fit too."""
    if options.min_quality is not None and size > (options.max_size or size):
        raise BudgetError(f"{reason} in {options.max_size:,} bytes")
