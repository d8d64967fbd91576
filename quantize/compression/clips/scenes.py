"""The palettes of a clip. A run of frames gets its own where that pays for its colour tables."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.grid import assign
from quantize.clustering.palette import distinct, fit_entries
from quantize.clustering.summary import ColourSummary, Flats, from_histogram
from quantize.colour.spaces import SPACES, project
from quantize.compression.clips.survey import Change, Survey
from quantize.compression.constraints import Constraints
from quantize.options import CompressOptions
from quantize.options.checks import MAX_COLORS
from quantize.pixels import VISIBLE, among
from quantize.threads import parallel_map

_CLEAR = np.zeros(1, np.uint32)
_JUDGED = 4096  # Colours by which a palette is judged.
_MOST_COLOURS, _FEW = 400_000, 8  # That are pooled; and that are left of a frame, at the least.
_TABLE_BITS = 24  # For each entry, in each frame.
_PAYS = 2.0  # A finer palette costs more bits too, so it has to gain so many times its tables.


class Scene(NamedTuple):
    frames: range
    palette: np.ndarray


def _thinned(change: Change, step: int, start: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """One colour in `step`, with the weight of all, unless there are few."""
    step = step if len(change.colours) > _FEW * step else 1
    part = slice(start % step, None, step)
    return change.colours[part].copy(), change.weights[part] * step


def colours_of(found: Survey, frames: range, flats: Flats, seed: int) -> ColourSummary:
    step = 1 + sum(len(found.changes[number].colours) for number in frames) // _MOST_COLOURS
    parts = zip(*(_thinned(found.changes[number], step, number) for number in frames), strict=True)
    every, weights = map(np.concatenate, parts)
    colours, which = np.unique(every, return_inverse=True)
    weights = np.bincount(which, weights)
    return from_histogram(colours, weights, flats, seed)._replace(transparent=found.transparent)


def exact_scenes(found: Survey, constraints: Constraints, one: bool) -> list[Scene] | None:
    """Palettes that lose nothing, if there are any. With `one`, there may be no more."""
    scenes, start, palette = list[Scene](), 0, constraints.keep
    always = distinct(constraints.keep, _CLEAR[: found.transparent])
    for number, change in enumerate(found.changes):
        if change.exact is None:
            return None
        own = distinct(always, change.exact)
        joined = distinct(palette, own)
        if np.count_nonzero(joined) + found.transparent > constraints.k:
            if one or len(own) > MAX_COLORS:
                return None
            scenes.append(Scene(range(start, number), palette))
            start, joined = number, own
        palette = joined
    scenes.append(Scene(range(start, len(found.changes)), palette))
    if (given := constraints.given) is not None:
        fits = among(palette[palette >= VISIBLE], given).all()
        return [scenes[0]._replace(palette=given)] if fits else None
    return [_by_use(scene, found, constraints.k) for scene in scenes]


def _by_use(scene: Scene, found: Survey, k: int) -> Scene:
    """Colours that many frames draw come first, so that small frames need fewer bits."""
    palette = scene.palette[scene.palette >= VISIBLE]
    drawn = np.concatenate([found.changes[number].exact for number in scene.frames])
    colours, counts = np.unique(np.append(drawn, palette), return_counts=True)
    palette = palette[np.argsort(-counts[np.searchsorted(colours, palette)], kind="stable")]
    spare = len(found.changes) > 1 and len(palette) < k and len(palette).bit_count() != 1
    return scene._replace(palette=np.append(_CLEAR[: found.transparent or spare], palette))


def split(
    scene: Scene,
    found: Survey,
    flats: Flats,
    keep: np.ndarray,
    lambda_: float,
    options: CompressOptions,
) -> list[Scene]:
    """The scene, or its two halves with palettes of their own, and so on."""
    frames, space, k = scene.frames, SPACES[options.space], len(scene.palette)
    if len(frames) < 2:
        return [scene]

    def error(sample: tuple[np.ndarray, np.ndarray], features: np.ndarray) -> float:
        return float(assign(project(sample[0], space), features)[1] @ sample[1])

    # Cut where the error changes most, near the middle: at a change of scene, if there is one.
    shared = project(scene.palette, space).T
    errors = np.array([error(_thinned(found.changes[number], 8), shared) for number in frames])
    price = _PAYS * lambda_ * _TABLE_BITS * k
    if errors.mean() < price:
        return [scene]
    places = np.arange(1, len(frames))
    cut = 1 + int((np.abs(np.diff(errors)) * places * places[::-1]).argmax())
    halves, gain = [], 0.0
    for part in (frames[:cut], frames[cut:]):
        colours, palette = colours_of(found, part, flats, options.seed), scene.palette
        if colours.exact is not None and len(colours.exact):
            palette = np.append(_CLEAR, fit_entries(colours, k - 1, options, keep))
            sample = colours.sample(_JUDGED)
            gain += error(sample, shared) - error(sample, project(palette, space).T)
        halves.append(Scene(part, palette))
    if gain < price * len(frames) / 4:
        return [scene]
    alone = options.replaced(jobs=max(1, options.threads // 2))
    parts = parallel_map(
        lambda half: split(half, found, flats, keep, lambda_, alone), halves, options.threads
    )
    return parts[0] + parts[1]
