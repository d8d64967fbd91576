"""The second pass over a clip: each frame is drawn over the last, and written out."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from quantize.colour.histogram import count_colours
from quantize.colour.masking import Masking, masking_weights
from quantize.colour.spaces import SPACES
from quantize.compression.clips.scenes import Scene
from quantize.compression.clips.survey import LASTING_UNIT
from quantize.formats.containers.gif import TRAILER
from quantize.formats.encoding.frame_diff import transparent_index
from quantize.formats.encoding.gif import CodedFrame, encode_frame, encode_head, table_bits
from quantize.formats.picture import Picture, Shown
from quantize.kernels import frames as compare
from quantize.kernels.texture import BLOCK
from quantize.mapping.lzw import Parser, Patch
from quantize.mapping.target import Target
from quantize.options import CompressOptions
from quantize.pixels import VISIBLE, among, bounding_box

_BLOCK = 1 << compare.SHIFT


class Loss(NamedTuple):
    """What a frame may lose."""

    lambda_: float
    diffusion: float
    masking: Masking | None
    lasting: list[np.ndarray]  # As in the survey.
    slack: int  # Levels by which noise moves a pixel that is meant to be still.


class Plan(NamedTuple):
    scenes: list[Scene]
    target: Callable[[np.ndarray], Target] | None = None  # Of a palette, where there is loss.
    loss: Loss | None = None
    transparent: bool = True  # Whether any pixel may be.
    one_table: bool = True  # Whether the indices have to be those of the palette.


def code_frames(
    image: Picture, frames: Iterable[Shown], plan: Plan, options: CompressOptions
) -> Iterator[tuple[bytes, np.ndarray]]:
    """Pieces of the file, each with the picture that then shows, which lasts until the next."""
    shape, loss = image.frames.shape[1:], plan.loss
    shared = max(plan.scenes, key=lambda scene: len(scene.frames)).palette
    head = encode_head(shape, shared, image.metadata, image.timing)
    canvas, last, anchor = np.zeros((3, *shape), np.uint32)
    still, stream = np.empty(shape, bool), _with_next(frames)
    effort = options.effort + (image.timing is None)  # One frame can afford more.
    for scene in plan.scenes:
        palette = scene.palette
        parser = Parser((plan.target or _exactly)(palette), loss.diffusion if loss else 0, effort)
        for number, (frame, delay, following) in zip(scene.frames, stream, strict=False):
            compare.find_still(frame, last, anchor, loss.slack if loss else 0, still.view(np.uint8))
            vanishing = plan.transparent and (following < VISIBLE) & (frame >= VISIBLE)
            box = (
                bounding_box(~still | vanishing)
                if number
                else (slice(0, shape[0]), slice(0, shape[1]))
            )
            weights = loss and _weights(frame, box, number, loss)
            patch = Patch(frame[box], canvas[box], still[box], weights)
            clear = _clear_entry(palette, patch) if number or palette.min() < VISIBLE else -1
            bits = max(2, table_bits(len(palette)))
            entries, codes = parser.parse(patch, clear, bits, options.threads)
            np.copyto(canvas[box], palette.take(entries, mode="clip"), where=entries != clear)
            np.copyto(anchor[box], frame[box], where=~still[box])
            coded = CodedFrame(box, codes, palette, clear, delay, bool(np.any(vanishing)))
            data = head + encode_frame(coded, palette is shared, not plan.one_table)
            yield data + TRAILER * (number == plan.scenes[-1].frames[-1]), canvas
            head, last = b"", frame.copy() if coded.cleared else frame
            if coded.cleared:
                canvas[box] = last[box] = anchor[box] = 0


def _exactly(palette: np.ndarray) -> Target:
    return Target(palette, SPACES["rgb"], palette)


def _with_next(frames: Iterable[Shown]) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
    """After the last frame comes the first."""
    first = next(rest := iter(frames))
    for (frame, delay), (following, _) in itertools.pairwise(
        itertools.chain([first], rest, [first])
    ):
        yield frame, delay, following


def _clear_entry(palette: np.ndarray, patch: Patch) -> int:
    """A transparent entry, a spare place in the table, or an entry that is not drawn now."""
    if (clear := transparent_index(palette)) is not None:
        return clear
    if len(palette) < 1 << table_bits(len(palette)):
        return len(palette)
    if patch.weights is not None or not patch.still.any():
        return -1
    drawn = count_colours(patch.pixels * ~patch.still, len(palette) + 1)
    assert drawn is not None
    unused = np.flatnonzero(~among(palette, drawn[0]))
    return int(unused[0]) if len(unused) else -1


def _weights(frame: np.ndarray, box: tuple[slice, slice], number: int, loss: Loss) -> np.ndarray:
    rows, columns = (slice(side.start // _BLOCK, -(-side.stop // _BLOCK)) for side in box)
    part = frame[
        rows.start * _BLOCK : rows.stop * _BLOCK, columns.start * _BLOCK : columns.stop * _BLOCK
    ]
    blocks = _enlarged(
        loss.lasting[number][rows, columns] / np.float32(LASTING_UNIT * loss.lambda_),
        _BLOCK // BLOCK,
    )
    if loss.masking:
        masks = masking_weights(np.ascontiguousarray(part), 1, loss.masking).blocks
        blocks = masks * blocks[: masks.shape[0], : masks.shape[1]]
    inner = tuple(
        slice(side.start % _BLOCK, side.start % _BLOCK + side.stop - side.start) for side in box
    )
    return _enlarged(blocks.astype(np.float32), BLOCK)[inner]


def _enlarged(blocks: np.ndarray, factor: int) -> np.ndarray:
    return blocks.repeat(factor, 1).repeat(factor, 0)
