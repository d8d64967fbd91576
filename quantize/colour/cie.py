"""The measures that designers use: CIELAB under D65, and WCAG's contrast."""

import numpy as np

from quantize.colour.spaces import to_levels, to_light

# From linear sRGB to XYZ, each as a share of white's.
_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_XYZ /= _XYZ.sum(axis=1, keepdims=True)
_LAB = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
_KNEE = 6 / 29


def to_lab(levels: np.ndarray) -> np.ndarray:
    xyz = to_light(levels) @ (_XYZ.T / 255)
    curved = np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
    return np.asarray(curved @ _LAB.T - (16, 0, 0))


def from_lab(lab: np.ndarray) -> np.ndarray:
    """Levels, clipped to sRGB."""
    curved = (lab + np.array([16, 0, 0])) @ np.linalg.inv(_LAB).T
    xyz = np.where(curved > _KNEE, curved**3, (curved - 4 / 29) * 3 * _KNEE**2)
    return np.rint(to_levels(xyz @ np.linalg.inv(_XYZ).T * 255)).astype(np.uint8)


def chroma(lab: np.ndarray) -> np.ndarray:
    return np.asarray(np.hypot(lab[..., 1], lab[..., 2]))


def contrast(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of levels, from 1 to 21."""
    one, other = (to_light(levels) @ _XYZ[1] / 255 + 0.05 for levels in (first, second))
    return np.asarray(np.maximum(one / other, other / one))


def ciede2000(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between Lab colours, by the CIE's formula of 2001."""

    def strength(vividness: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(vividness**7 / (vividness**7 + 25.0**7)))

    stretch = 1.5 - strength((chroma(first) + chroma(second)) / 2) / 2
    one, other = (stretch * lab[..., 1] + 1j * lab[..., 2] for lab in (first, second))
    vividness, turn = (abs(one) + abs(other)) / 2, np.angle(other * np.conj(one))
    hue = (
        np.degrees(np.angle(np.where(one * other == 0, one + other, one * np.exp(0.5j * turn))))
        % 360
    )
    terms = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.2, 4, -63))
    hue_weight = 1 + sum(
        size * np.cos(np.radians(times * hue + phase)) for size, times, phase in terms
    )
    middle = ((first[..., 0] + second[..., 0]) / 2 - 50) ** 2
    lighter = (second[..., 0] - first[..., 0]) / (1 + 0.015 * middle / np.sqrt(20 + middle))
    richer = (abs(other) - abs(one)) / (1 + 0.045 * vividness)
    turned = 2 * np.sqrt(abs(one * other)) * np.sin(turn / 2) / (1 + 0.015 * vividness * hue_weight)
    blue = -2 * strength(vividness) * np.sin(np.radians(60 * np.exp(-(((hue - 275) / 25) ** 2))))
    return np.asarray(np.sqrt(lighter**2 + richer**2 + turned**2 + blue * richer * turned))
