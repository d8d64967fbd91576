"""The palettes that one picture can be drawn with, each fitted once."""

from functools import cached_property

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.elbow import auto_k
from quantize.clustering.palette import distinct, fit_palette
from quantize.clustering.pooling import Contribution, Pool, contribution
from quantize.clustering.summary import Colours, seen_colours, summarise
from quantize.colour.histogram import UNIFORM, count_colours
from quantize.colour.masking import masking_weights
from quantize.colour.spaces import SPACES, project
from quantize.compression.ordering import ordered
from quantize.errors import InputError
from quantize.formats.picture import Picture
from quantize.kernels.histogram import Weights
from quantize.options import MAX_COLORS, CompressOptions
from quantize.pixels import NO_COLOURS, VISIBLE, among, pack_colours
from quantize.threads import strips

_ERROR_SAMPLE = 1024
_ROOM_FOR_HOLES = 32  # From so many colours an animation spares one for "as in the frame before".


class Palettes:
    def __init__(self, picture: Picture, options: CompressOptions) -> None:
        self._pixels, self._animated, self._options = picture.pixels, bool(picture.timing), options
        self.keep = pack_colours(options.keep)
        self.given = given_palette(options)
        self._fitted: dict[int, np.ndarray] = {}
        self._errors: dict[int, float] = {}

    @cached_property
    def weights(self) -> Weights:
        weighted = self._options.space == "weighted"
        return masking_weights(self._pixels, self._options.threads) if weighted else UNIFORM

    @cached_property
    def colours(self) -> Colours:
        return summarise(self._pixels, self._options, self.weights)

    @cached_property
    def most(self) -> int:
        """k"""
        if self.given is not None:
            return len(self.of(0))
        if self._options.colors != "auto":
            return self._options.colors or MAX_COLORS
        options = _for_elbow(self._options)
        colours = seen_colours(self._pixels, options)
        return max(auto_k(colours, options), len(self.keep)) + colours.transparent

    @cached_property
    def fewest(self) -> int:
        """The least k that keeps every promise."""
        if self.given is not None:
            return self.most
        return min(self.most, max(1, len(self.keep)) + self.colours.transparent)

    @cached_property
    def exact(self) -> np.ndarray | None:
        """A palette that holds every visible colour, if one may be used."""
        for keep_hidden in (True, False):
            if counted := count_colours(self._pixels, self.most, keep_hidden=keep_hidden):
                own = distinct(self.keep, counted[0])
                if self.given is not None:
                    return self.of(0) if among(own[own >= VISIBLE], self.of(0)).all() else None
                if len(own) <= self.most:
                    spare = self._animated and own.min() >= VISIBLE and 16 < len(own) < self.most
                    return ordered(np.append(own, np.zeros(int(spare), np.uint32)), self._pixels)
        return None

    def of(self, k: int) -> np.ndarray:
        """The palette of k entries, or the given one."""
        k = k if self.given is None else 0
        if k not in self._fitted:
            self._fitted[k] = self._fit(k) if self.given is None else self._complete(self.given)
        return self._fitted[k]

    def error(self, k: int) -> float:
        """The weighted squared error of the nearest entry, for each pixel that is not flat."""
        if k not in self._errors:
            space = SPACES[self._options.space]
            total = core.inertia(self._sample, project(self.of(k), space).T)
            self._errors[k] = total / (self._pixels.size * max(1 - self.flat_share, 0.02))
        return self._errors[k]

    @cached_property
    def flat_share(self) -> float:
        """How much of the picture is flat or wholly transparent."""
        clear = np.mean(self._pixels[::7, ::5] < VISIBLE) if self.colours.transparent else 0
        return float(min(1, self.colours.flat_shares.sum() + clear))

    @property
    def plain(self) -> np.ndarray:
        """Colours that are better shifted than dithered. With a given palette, tone comes first."""
        return self.colours.large_flats if self.given is None else NO_COLOURS

    @cached_property
    def _sample(self) -> Points:
        sample, weights = self.colours.draw(_ERROR_SAMPLE)
        return Points(project(sample, SPACES[self._options.space]), weights)

    def _fit(self, k: int) -> np.ndarray:
        holes = self._animated and k >= _ROOM_FOR_HOLES and k > len(self.keep)
        clear = self._clear() if holes or self.colours.transparent else NO_COLOURS
        return ordered(_with_clear(self.colours, k, self._options, clear), self._pixels)

    def _complete(self, given: np.ndarray) -> np.ndarray:
        """As given, then any kept colours and any transparent entry that it lacks."""
        palette = np.append(given, self.keep[~among(self.keep, given)])
        if given.min() >= VISIBLE > self._pixels.min():
            palette = np.append(palette, self._clear())
        if len(palette) > MAX_COLORS:
            raise InputError("the palette has no room left for transparency or for kept colours")
        return palette

    def _clear(self) -> np.ndarray:
        """The transparent entry. It has the hidden colour, if there is only one."""
        least = self._pixels.min()
        parts = (self._pixels[rows] for rows in strips(self._pixels))
        mixed = least >= VISIBLE or any(
            ((part < VISIBLE) & (part != least)).any() for part in parts
        )
        return np.array([0 if mixed else least], np.uint32)


def given_palette(options: CompressOptions) -> np.ndarray | None:
    if options.palette is None:
        return None
    from quantize.formats.palettes.files import read_palette  # Most runs need none of its readers.

    return read_palette(options.palette, options)


def contribute(picture: Picture, options: CompressOptions) -> Contribution:
    """A prepared picture's part in a shared palette."""
    return contribution(Palettes(picture, options).colours)


def shared_palette(pool: Pool, options: CompressOptions) -> np.ndarray:
    colours = pool.colours(options.seed)
    clear = np.zeros(int(colours.transparent), np.uint32)
    k = options.colors or MAX_COLORS
    if k == "auto":
        k = max(auto_k(colours, _for_elbow(options)), len(options.keep)) + len(clear)
    return ordered(_with_clear(colours, k, options, clear), np.zeros((1, 1), np.uint32))


def _for_elbow(options: CompressOptions) -> CompressOptions:
    """So that `-k auto` finds the k that `quantize elbow` shows."""
    return options.replaced(space="rgb") if options.space == "weighted" else options


def _with_clear(
    colours: Colours, k: int, options: CompressOptions, clear: np.ndarray
) -> np.ndarray:
    """Transparency counts inside k, unless it would be all that is left of a visible picture."""
    if len(clear) and k == len(options.keep):
        raise InputError(f"{k} kept colours leave no entry for its transparent pixels")
    visible = fit_palette(colours, max(1, k - len(clear)), options, pack_colours(options.keep))
    return np.concatenate([visible, clear])[:k]
