"""A near-optimal deflate parse that is quick on flat graphics: a shortest path over positions.

Two things spare it most positions. Hash chains leave out the inside of runs, and a position inside
one looks up where the run ends. And a position is expanded only if no later one has been reached as
cheaply, since the rest of any match from it is a match from there too.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes, Ints, Ints2, Out, Shorts2, helper
from quantize.jit.simd import WIDTH, bitmask, lane_numbers, load, minimum, reduce_min, select, store
from quantize.kernels.deflate_tokens import (
    LONGEST_MATCH,
    SHORTEST_MATCH,
    WINDOW,
    distance_token,
    length_token,
    match_length,
)
from quantize.kernels.histogram import fibonacci_hash

HASH_BITS = 14
BIT = 16  # Costs are in these parts of a bit.
_UNREACHED = 1 << 30
_KEY_BYTES = (3, 8)  # Of the two chains.
_SHORT = 12  # Up to this length a match may end anywhere, and beyond it only near its end.


class Chains(NamedTuple):
    """For each key length, and each position of the stream: how far back its key was, or 0."""

    links: Out[Shorts2]
    stride: int  # The length of a row.
    depth: int  # Links followed in each chain.


class Graph(NamedTuple):
    """Scratch, for each position from the start, and LONGEST_MATCH + 2 * WIDTH more."""

    costs: Out[Ints]
    steps: Out[Ints]  # The token that leads here: length << 16 | distance.
    length_costs: Out[Ints]  # LONGEST_MATCH + 1


@kernel
def link(stream: Bytes, size: int, heads: Out[Ints2], links: Out[Shorts2]) -> None:
    """Fill the zeroed `links`. `heads` is 2 x 2**HASH_BITS, and starts far below zero."""
    here = 0
    while here < size:
        if stream[here] == stream[here + 1] == stream[here + 2]:
            here += match_length(stream, here + 1, 1, LONGEST_MATCH) - 1
            continue
        word = 0
        for byte in range(8):
            word |= np.int64(stream[np.uint64(here + byte)]) << 8 * byte  # type: ignore[assignment]
        for chain in range(2):
            slot = np.uint64(fibonacci_hash(word << 64 - 8 * _KEY_BYTES[chain], HASH_BITS))
            distance = here - heads[chain, slot]
            links[chain, np.uint64(here)] = distance if distance <= WINDOW else 0
            heads[chain, slot] = here
        here += 1


@helper
def _cost(symbol_costs: Ints, token: int) -> int:
    return symbol_costs[np.uint64(token & 511)] + (token >> 24) * BIT


@helper
def _relax(graph: Graph, at: int, length: int, distance: int, cost: int) -> None:
    end = np.uint64(at + length)
    better = cost < graph.costs[end]
    graph.steps[end] = length << 16 | distance if better else graph.steps[end]
    graph.costs[end] = min(cost, graph.costs[end])


@helper
def _offer(graph: Graph, at: int, shortest: int, length: int, distance: int, cost: int) -> None:
    """The ways for a match to end. `cost` lacks only that of the length."""
    size = shortest
    while size <= length:
        _relax(graph, at, size, distance, cost + graph.length_costs[np.uint64(size)])
        size = size + 1 if size < _SHORT else max(size + 1, length - 2)


@helper
def _cheapest(costs: Ints, start: int, last: int) -> tuple[int, int]:
    """The last position of least cost from `start` to about `last`, and that cost."""
    least, places = load(costs, start), lane_numbers() + start
    for first in range(start + WIDTH, last + 1, WIDTH):
        places = select(load(costs, first) <= least, lane_numbers() + first, places)
        least = minimum(load(costs, first), least)
    cost = reduce_min(least)
    return (-reduce_min(select(least == cost, 0 - places, 0)) if cost < _UNREACHED else start), cost


@kernel
def parse(
    stream: Bytes,
    start: int,
    size: int,
    chains: Chains,
    block_ends: Ints,
    block_costs: Ints2,
    graph: Graph,
    tokens: Out[Ints],
) -> int:
    """Tokenise `size` bytes from `start`, into the end of `tokens`. Returns where they begin.

    Up to each of `block_ends`, the symbols cost what that row of `block_costs` says.
    """
    costs, links = graph.costs, chains.links
    for first in range(0, size + LONGEST_MATCH + WIDTH, WIDTH):
        store(costs, first, _UNREACHED)
    costs[0], at, block, far = 0, 0, -1, 0
    symbol_costs, rival, rival_cost = block_costs[0], 0, 0  # The cheapest position ahead.
    while at < size:
        if rival <= at:
            rival, rival_cost = _cheapest(costs, at + 1, far)
        if at + WIDTH < rival and not bitmask(load(costs, at) < rival_cost):
            at += WIDTH
            continue
        spent = costs[np.uint64(at)]
        if spent >= rival_cost:
            at += 1
            continue
        while block < 0 or at >= block_ends[block]:
            block += 1
            symbol_costs = block_costs[block]
            for length in range(SHORTEST_MATCH, LONGEST_MATCH + 1):
                graph.length_costs[length] = _cost(symbol_costs, length_token(length))
        here, most = start + at, min(LONGEST_MATCH, size - at)
        _relax(graph, at, 1, 0, spent + symbol_costs[stream[np.uint64(here)]])
        run = 1 + match_length(stream, here + 1, 1, most)
        key = here + max(run - 2, 0)  # Where its run ends.
        best, best_cost = SHORTEST_MATCH - 1, _UNREACHED
        # The candidates: the byte before, then each chain, then the byte above.
        for source in range(4):
            distance, depth = 1 if source == 0 else chains.stride, 1
            if 0 < source < 3:
                distance = links[source - 1, np.uint64(key)] if run <= most else 0
                depth = chains.depth
            while 0 < distance <= min(here, WINDOW):
                probe = np.uint64(here + min(best, most - 1) - (source == 3))
                if stream[probe] == stream[probe - np.uint64(distance)] or source == 0:
                    length = match_length(stream, here, distance, most)
                    if length > best or (source == 3 and length >= SHORTEST_MATCH):
                        cost = spent + _cost(symbol_costs, distance_token(distance))
                        shortest = SHORTEST_MATCH if cost < best_cost else best + 1
                        _offer(graph, at, shortest, length, distance, cost)
                        if length >= best:
                            best, best_cost = length, cost
                        if costs[np.uint64(at + length)] <= rival_cost:
                            rival, rival_cost = at + length, costs[np.uint64(at + length)]
                depth -= 1
                if depth <= 0 or best >= most:
                    break
                step = links[source - 1, np.uint64(key - distance)]
                distance = distance + step if step else 0
        at, far = at + 1, max(far, at + best)
    first = len(tokens)
    while size > 0:
        length, distance = graph.steps[size] >> 16, graph.steps[size] & 0xFFFF
        size -= length
        if distance:
            first -= 2
            tokens[first], tokens[first + 1] = length_token(length), distance_token(distance)
        else:
            first -= 1
            tokens[first] = stream[start + size]
    return first
