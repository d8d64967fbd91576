"""The stages of the pipeline, for a clip."""

import functools
from collections.abc import Iterator

import numpy as np

from quantize.clustering.summary import ColourSummary, Flats
from quantize.colour.histogram import UNIFORM
from quantize.colour.masking import GRAPHIC, PHOTO
from quantize.colour.spaces import SPACES
from quantize.compression.analyse import Statistics, analyse
from quantize.compression.candidate import Candidate
from quantize.compression.clips.candidate import coded
from quantize.compression.clips.coding import Loss, Plan
from quantize.compression.clips.scenes import Scene, colours_of, exact_scenes, split
from quantize.compression.clips.survey import survey
from quantize.compression.constraints import constrain
from quantize.compression.remap import choose, target_for
from quantize.compression.temporal import Holder
from quantize.formats.picture import Picture, Shown
from quantize.lazy import lazy
from quantize.mapping.rate_distortion import CostParameters
from quantize.mapping.target import Target
from quantize.options import CompressOptions
from quantize.pixels import VISIBLE, without_hidden
from quantize.progress import tracked

_HELD_PIXELS = 24_000_000  # A clip up to this size is decoded only once.
_LAMBDA = {False: 0.35, True: 0.6}  # Beside deflate's: for a still picture, and for an animation.
_DIFFUSION = 0.7  # Beside deflate's too.
_UNPINNED_FROM = 8  # From this lambda on, exact flat colours would cut too many phrases short.
_NOISE = 3  # Levels by which video compression moves a pixel that is meant to be still.


class ClipStages:
    def __init__(self, image: Picture, options: CompressOptions) -> None:
        self._source, self._options, self._held = image, options, list[Shown]()
        count = image.source.header.frames if image.source else len(image.frames)
        self._survey = found = survey(tracked(self._holding(), "reading", count), options)
        timing = image.timing and image.timing._replace(delays=tuple(found.delays.tolist()))
        self._timed = image._replace(timing=timing)
        keys = found.keys
        if found.transparent and keys.min() >= VISIBLE:
            keys[0, 0, 0] = 0  # So that they stand for the whole in this too.
        self.image = self._timed._replace(frames=keys, stream=None, residual=None)
        self.constraints = constrain(self.image, options)
        self._one_palette = options.palette is not None or options.colors is not None

    def _holding(self) -> Iterator[Shown]:
        """The frames, which are also kept if they are few."""
        for number, (frame, delay) in enumerate(self._read(), 1):
            self._held.append((frame, delay))
            if number * frame.size > _HELD_PIXELS:
                self._held.clear()
            yield frame, delay

    def _read(self) -> Iterator[Shown]:
        for frame, delay in self._source.shown():
            yield without_hidden(frame), delay

    def exact(self) -> Candidate | None:
        options, found = self._options, self._survey
        one = self._one_palette or options.quality is None
        if (scenes := exact_scenes(found, self.constraints, one)) is None:
            return None
        frames = ((shown[0], shown) for shown in self._held or self._read())
        return coded(self._timed, frames, found.delays, self._plan(scenes), True, options)

    @lazy
    def stats(self) -> Statistics:
        found, options = self._survey, self._options

        def colours(flats: Flats) -> ColourSummary:
            return colours_of(found, range(len(found.changes)), flats, options.seed)

        return analyse(self.image, options, colours if len(found.changes) > 1 else None)

    def render(self, palette: np.ndarray, parameters: CostParameters, bounded: bool) -> Candidate:
        options, found, stats = self._options, self._survey, self.stats
        frames = self._held or self._read()
        scenes = [Scene(range(len(found.changes)), palette)]
        if options.dither != "auto" or parameters.mixing or len(palette) == 1:
            plan = self._plan(scenes)
            return coded(
                self._timed,
                self._remapped(frames, palette, parameters),
                found.delays,
                plan,
                False,
                options,
            )
        lambda_ = parameters.lambda_ * _LAMBDA[len(found.changes) > 1]
        if not self._one_palette and palette.min() < VISIBLE:
            scenes = split(
                scenes[0], found, stats.colours.flats, self.constraints.keep, lambda_, options
            )
        masking = (GRAPHIC if stats.graphic else PHOTO) if options.space == "weighted" else None
        loss = Loss(
            lambda_,
            _DIFFUSION * parameters.diffusion,
            masking,
            found.lasting,
            min(self._slack, int(0.6 + 3 * lambda_**0.5)),
        )
        target = functools.partial(target_for, stats, self.constraints, parameters, options)
        if lambda_ > _UNPINNED_FROM and self.image.timing:
            target = functools.partial(
                Target, space=SPACES[options.space], pinned=self.constraints.keep
            )
        plan = self._plan(scenes)._replace(target=target, loss=loss)
        return coded(
            self._timed, ((shown[0], shown) for shown in frames), found.delays, plan, False, options
        )

    def sample(self) -> None:
        """No part stands for a clip, whose bytes depend on the frames before."""

    @property
    def _slack(self) -> int:
        source = self._source.source
        noisy = not self.stats.graphic or (source is not None and source.header.lossy)
        return _NOISE * (noisy and self._options.dither != "none")

    def _plan(self, scenes: list[Scene]) -> Plan:
        return Plan(scenes, None, None, self._survey.transparent, self._one_palette)

    def _remapped(
        self, frames: Iterator[Shown] | list[Shown], palette: np.ndarray, parameters: CostParameters
    ) -> Iterator[tuple[np.ndarray, Shown]]:
        """For the dithers that do not look at the coder."""
        holder, visible = Holder(self._slack), without_hidden(palette)
        for frame, delay in frames:
            stats = self.stats._replace(pixels=frame, weights=UNIFORM)
            indices = choose(
                frame[None], stats, self.constraints, palette, parameters, self._options
            )[0]
            holder.hold(frame, indices)
            yield frame, (visible.take(indices), delay)
