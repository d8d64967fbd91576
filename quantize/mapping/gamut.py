"""Gamut mapping: each colour as the nearest mixture of a palette's opaque entries."""

import itertools
from typing import NamedTuple

import numpy as np

from quantize.colour.spaces import LUMA, luma_chroma, to_levels, to_light
from quantize.kernels import gamut
from quantize.kernels.gamut import CELLS, SIDE, SUPPORT
from quantize.mapping.target import Target
from quantize.pixels import OPAQUE, unpack
from quantize.threads import parallel_map, spans, strips

# Chroma gives way before luma, so that highlights stay light and shapes visible.
_NEARNESS = luma_chroma(0.55)
# A learnt palette lies close to its picture, so under a pattern a far entry's specks would be
# worse than the small shift of tone that they mend.
_GRAIN, _LEARNT_GRAIN = luma_chroma(1.45), 20 * luma_chroma(0.8)
# By the spread of its levels, an entry is a grey, or a tinted grey.
_GREY, _TINTED = 4, 32
_NODES_A_THREAD = 2048


class Mixtures(NamedTuple):
    """For the nodes of the lattice that a picture needs."""

    nodes: np.ndarray
    entries: np.ndarray  # Nodes x SUPPORT indices,
    shares: np.ndarray  # and their shares.
    moves: np.ndarray  # Nodes x 3: from the node's levels to the mixture's.


def mixtures(pixels: np.ndarray, target: Target, linear_light: bool, jobs: int) -> Mixtures:
    palette, needed = target.palette, np.zeros(SIDE**3, np.uint8)
    parallel_map(lambda rows: gamut.mark_nodes(pixels[rows].ravel(), needed), strips(pixels), jobs)
    nodes, opaque = np.flatnonzero(needed), np.flatnonzero(palette >= OPAQUE)
    levels = np.column_stack(np.unravel_index(nodes, (SIDE,) * 3)) * (255 / CELLS)
    wanted, own = levels, unpack(palette)[:, :3].astype(float)
    if linear_light:
        wanted, own = to_light(wanted), to_light(own)
    metric = np.vstack([_NEARNESS, _LEARNT_GRAIN if target.learnt else _GRAIN])
    colours, points = wanted @ metric.T, np.ascontiguousarray(metric @ own[opaque].T)
    supports = np.zeros((len(nodes), SUPPORT), np.int32)
    shares = np.zeros(supports.shape, np.float32)

    def work(part: slice) -> None:
        scratch = np.zeros((4, len(opaque) + 1)), np.zeros((SUPPORT, SUPPORT + 1))
        gamut.mix(colours[part], points, *scratch, supports[part], shares[part])

    parallel_map(work, spans(len(nodes), _NODES_A_THREAD), jobs)
    entries, pairs = opaque[supports], grey_pairs(palette)[levels[:, 0].astype(int)]
    grey = (np.ptp(levels, axis=1) == 0) & (pairs[:, 0] >= 0)
    dark, light = own[pairs[grey].T] @ LUMA
    share = np.clip((wanted[grey, 0] - dark) / np.maximum(light - dark, 1e-9), 0, 1)
    entries[grey, :2], shares[grey] = pairs[grey], 0
    shares[grey, 0], shares[grey, 1] = 1 - share, share
    mixed = np.einsum("ns,nsc->nc", shares, own[entries])
    return Mixtures(nodes, entries, shares, (to_levels(mixed) if linear_light else mixed) - levels)


def grey_pairs(palette: np.ndarray) -> np.ndarray:
    """For each level, the grey entries below and above it. They are -1 if there are none, or if a
    tinted grey lies between them, which makes less grain."""
    levels = unpack(palette)[:, :3]
    spread, luma = np.where(palette >= OPAQUE, np.ptp(levels, axis=1), 255), np.rint(levels @ LUMA)
    pairs, greys = np.full((256, 2), -1, np.int32), np.flatnonzero(spread <= _GREY)
    greys, tinted = greys[np.argsort(luma[greys], kind="stable")], luma[spread <= _TINTED]
    for dark, light in itertools.pairwise(greys):
        if not ((tinted > luma[dark]) & (tinted < luma[light])).any():
            pairs[int(luma[dark]) : int(luma[light]) + 1] = dark, light
    return pairs


def clipped(pixels: np.ndarray, target: Target, linear_light: bool, jobs: int) -> np.ndarray:
    """The picture in colours that the palette can mix."""
    if not target.has_opaque:
        return pixels
    palette = target.palette
    found, moves = (
        mixtures(pixels, target._replace(learnt=False), linear_light, jobs),
        np.zeros((SIDE**3, 3), np.float32),
    )
    moves[found.nodes] = found.moves
    result, own = np.empty(pixels.shape, np.uint32), target._replace(pinned=palette).pins()

    def work(rows: slice) -> None:
        gamut.clip(pixels[rows].ravel(), moves, own, result[rows].reshape(-1))

    parallel_map(work, strips(pixels), jobs)
    return result
