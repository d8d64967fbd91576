"""One coded clip. It is measured as it is coded, since its frames are not kept."""

import io
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from quantize.clustering.palette import distinct
from quantize.compression.candidate import Candidate, decibels, psnr_of, score_of
from quantize.compression.clips.coding import Plan, code_frames
from quantize.compression.clips.survey import block_errors
from quantize.formats.decoding.reader import read_picture
from quantize.formats.picture import IndexedImage, Picture, Shown
from quantize.lazy import lazy
from quantize.options import CompressOptions
from quantize.pixels import without_hidden
from quantize.progress import tracked

_SCORED_FRAMES = 6
_WORST_MARGIN = 10  # The score is at most this much above that of the worst frame.


@dataclass(frozen=True, eq=False)
class CodedClip(Candidate):
    data: bytes
    palette: np.ndarray  # Those of all the scenes.
    exact: bool
    score: float
    squared_error: float  # Of all the frames, against their 8 bits.

    @lazy
    def psnr(self) -> float:
        image = self.image
        if image.residual is not None:
            return psnr_of(image, self.indexed)
        frames = len(image.timing.delays) if image.timing else 1
        return decibels(self.squared_error, frames * image.frames[0].size)

    @lazy
    def indexed(self) -> IndexedImage:
        frames = read_picture(self.data, self.options).frames
        keys = without_hidden(self.palette)
        order = np.argsort(keys, kind="stable")
        indices = np.empty(frames.shape, np.min_scalar_type(len(keys) - 1))
        for number, frame in enumerate(frames):
            indices[number] = order.take(keys[order].searchsorted(without_hidden(frame)))
        return IndexedImage(self.palette, indices)


def coded(
    image: Picture,
    frames: Iterable[tuple[np.ndarray, Shown]],
    delays: np.ndarray,
    plan: Plan,
    exact: bool,
    options: CompressOptions,
) -> CodedClip:
    """`frames` gives each original with what is to be drawn for it.

    The score is the mean at a few even times, unless the frame with the worst block, as under a
    trail or a stale patch, is far below that.
    """
    originals = list[np.ndarray]()  # The coder reads one frame ahead.
    drawn = (originals.append(original) or shown for original, shown in frames)  # type: ignore[func-returns-value]
    ends = np.cumsum(np.maximum(delays, 1))
    scored = np.searchsorted(ends, (np.arange(_SCORED_FRAMES) + 0.5) / _SCORED_FRAMES * ends[-1])
    file, scores, squares, worst, worst_frame = io.BytesIO(), list[float](), 0.0, 0.0, None
    for number, (piece, canvas) in enumerate(
        tracked(code_frames(image, drawn, plan, options), "coding", len(delays))
    ):
        file.write(piece)
        original = originals.pop(0)
        fine = None if image.residual is None else image.residual[number]
        if exact and fine is None:
            continue
        errors = block_errors(original, canvas)
        squares += float(errors.sum())
        if count := int(np.sum(scored == number)):
            scores += [score_of(original, canvas.__getitem__, options.threads, fine)] * count
        elif errors.max() > worst:
            worst, worst_frame = (
                errors.max(),
                (original, canvas.copy().__getitem__, options.threads, fine),
            )
    score = float(np.mean(scores)) if scores else 100.0
    if worst_frame:
        scores.append(score_of(*worst_frame))
    score = min([score, *(one + _WORST_MARGIN for one in scores)])
    palettes = [scene.palette for scene in plan.scenes]
    palette = distinct(*palettes) if len(palettes) > 1 else palettes[0]
    return CodedClip(image, options, file.getvalue(), palette, exact, score, squares)
