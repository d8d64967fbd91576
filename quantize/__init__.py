"""Colour quantisation by k-means: smaller images, palettes and outlier pixels.

Names load on first use, so that the command line can answer `--help` without NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

from quantize.errors import BudgetError, InputError, OptionError, OutputError, QuantizeError

if TYPE_CHECKING:
    from quantize.clustering.points import KMeansResult, kmeans
    from quantize.compression.pipeline import compress
    from quantize.compression.result import Compressed
    from quantize.elbow.curve import Elbow, choose_k
    from quantize.outliers.detection import Outliers, find_outliers, learn_reference
    from quantize.palettes.extraction import Palette, extract_palette

__version__ = "0.2.0"
__all__ = [
    "BudgetError",
    "Compressed",
    "Elbow",
    "InputError",
    "KMeansResult",
    "OptionError",
    "Outliers",
    "OutputError",
    "Palette",
    "QuantizeError",
    "choose_k",
    "compress",
    "extract_palette",
    "find_outliers",
    "kmeans",
    "learn_reference",
]

_HOMES = {
    "clustering.points": ("KMeansResult", "kmeans"),
    "compression.pipeline": ("compress",),
    "compression.result": ("Compressed",),
    "elbow.curve": ("Elbow", "choose_k"),
    "outliers.detection": ("Outliers", "find_outliers", "learn_reference"),
    "palettes.extraction": ("Palette", "extract_palette"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"quantize.{home}"), name)
    raise AttributeError(f"module 'quantize' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
