"""The stages whose work differs between a picture in memory and a clip."""

import copy
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from quantize.compression.analyse import Statistics, analyse
from quantize.compression.candidate import Candidate, RemappedImage
from quantize.compression.constraints import constrain
from quantize.compression.mosaic import mosaic_of
from quantize.compression.remap import remap, remap_exactly
from quantize.formats.picture import Picture
from quantize.lazy import lazy
from quantize.mapping.rate_distortion import CostParameters
from quantize.options import CompressOptions
from quantize.pixels import without_hidden

if TYPE_CHECKING:
    from quantize.compression.clips.stages import ClipStages


class ImageStages:
    """For a picture that is in memory whole."""

    def __init__(self, image: Picture, options: CompressOptions) -> None:
        self.image, self._options = image, options
        self.constraints = constrain(image, options)

    def exact(self) -> Candidate | None:
        remapped = remap_exactly(self.image, self.constraints)
        return remapped and RemappedImage(self.image, self._options, remapped, self.image.pixels)

    @lazy
    def stats(self) -> Statistics:
        return analyse(self.image, self._options)

    def render(self, palette: np.ndarray, parameters: CostParameters, bounded: bool) -> Candidate:
        image, stats, options = self.image, self.stats, self._options
        remapped = remap(
            image, stats, self.constraints, palette, parameters, options, bounded=bounded
        )
        return RemappedImage(image, options, remapped, stats.pixels)

    def sample(self) -> "ImageStages | None":
        """For a part of the picture that stands for the whole, where that saves time."""
        if self.image.timing or not (stats := mosaic_of(self.stats)):
            return None
        part = copy.copy(self)
        part.image, part.stats = Picture(stats.pixels[None]), stats
        return part


Stages: TypeAlias = "ImageStages | ClipStages"


def stages_of(image: Picture, options: CompressOptions) -> Stages:
    if options.format != "gif":
        return ImageStages(image, options)
    from quantize.compression.clips.stages import ClipStages

    return ClipStages(image, options)


def in_format(still: RemappedImage, image: Picture, options: CompressOptions) -> Candidate:
    """The same pixels in another format."""
    if options.format != "gif":
        return RemappedImage(image, options, still.remapped, still.target)
    from quantize.compression.clips.candidate import coded
    from quantize.compression.clips.coding import Plan
    from quantize.compression.clips.scenes import Scene

    palette = without_hidden(still.palette)
    frame = without_hidden(image.pixels), (palette[still.indexed.indices], 0.0)
    return coded(
        image, [frame], np.zeros(1), Plan([Scene(range(1), palette)]), still.exact, options
    )
