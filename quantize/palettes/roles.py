"""What each colour of a palette is good for on a page."""

import numpy as np

from quantize.colour.cie import chroma, contrast, from_lab, to_lab
from quantize.options.checks import Rgb

_TEXT_CONTRAST, _ACCENT_CONTRAST = 4.502, 3.002  # WCAG 2's, with room for rounding.
_FAMILY = 18.0  # Colours about this near, with lightness and chroma discounted, count together.
# So many vivid colours vie to be the accent. Each counts for half if its lightness has to shift by
# this much, as a yellow that is darkened turns to mud.
_RIVALS, _SHIFT = 6, 22.0


def roles_of(colours: np.ndarray, shares: np.ndarray) -> dict[str, Rgb]:
    if not len(colours):
        return {}
    lab = to_lab(colours)
    vividness, lightness = chroma(lab), lab[:, 0]
    hues = lab * np.column_stack([np.full(len(lab), 0.35), *[30 / (25 + vividness)] * 2])
    family = np.exp(-np.square(hues[:, None] - hues).sum(axis=2) / _FAMILY**2) @ shares
    dominant = int((family * shares**0.15).argmax())
    calm = shares * (1 + np.abs(lightness - 50) / 25) / (1 + vividness / 40)
    background = colours[ground := int(calm.argmax())]
    contrasts = contrast(colours, background)
    striking = (vividness + 5) * np.linalg.norm(lab - lab[ground], axis=1).clip(0, 50)
    striking *= (shares + 0.002) ** 0.05
    rivals = np.argsort(-striking, kind="stable")[:_RIVALS]
    accents = np.array([_legible(colours[one], background, _ACCENT_CONTRAST) for one in rivals])
    shifts = np.abs(to_lab(accents)[:, 0] - lightness[rivals])
    found = {
        "dominant": colours[dominant],
        "accent": accents[(striking[rivals] * 0.5 ** (shifts / _SHIFT)).argmax()],
        "background": background,
        "text": _legible(colours[contrasts.argmax()], background, _TEXT_CONTRAST),
    }
    return {name: tuple(colour.tolist()) for name, colour in found.items()}


def _legible(colour: np.ndarray, background: np.ndarray, least: float) -> np.ndarray:
    """With the least shift of lightness that gives the contrast. Black or white always does."""
    if contrast(colour, background) >= least:
        return colour
    lab, lightness = to_lab(colour), np.linspace(0, 100, 201)
    fading = np.minimum(np.minimum(lightness, 100 - lightness) / 12, 1)
    shades = from_lab(np.column_stack([lightness, np.outer(fading, lab[1:])]))
    enough = contrast(shades, background) >= least
    return np.asarray(shades[np.where(enough, np.abs(lightness - lab[0]), np.inf).argmin()])
