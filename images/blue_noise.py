"""Makes the thresholds of `--dither blue-noise`, by Ulichney's (1993) void-and-cluster method."""

from pathlib import Path

import numpy as np

SIDE, SIGMA, START = 64, 1.5, 0.1


def ranks() -> np.ndarray:
    offsets = np.minimum(np.arange(SIDE), SIDE - np.arange(SIDE))
    window = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * SIGMA**2))
    window += 1e-3 * window**0.1  # A long tail, which still tells voids apart when dots are few.
    dots, energy = np.zeros(SIDE**2, bool), np.zeros(SIDE**2)

    def flip(place: int) -> int:
        dots[place] = ~dots[place]
        energy[:] += (2 * dots[place] - 1) * np.roll(window, divmod(place, SIDE), (0, 1)).ravel()
        return place

    def thin_cluster() -> int:
        return flip(int(np.where(dots, energy, -np.inf).argmax()))

    def fill_void() -> int:
        return flip(int(np.where(dots, np.inf, energy).argmin()))

    count = round(START * SIDE**2)
    for place in np.random.default_rng(0).permutation(SIDE**2)[:count]:
        flip(place)
    while thin_cluster() != fill_void():
        pass
    first = [thin_cluster() for _ in range(count)][::-1]
    for place in first:
        flip(place)
    order = first + [fill_void() for _ in range(count, SIDE**2)]
    return np.argsort(order).reshape(SIDE, SIDE).astype("<u2")


if __name__ == "__main__":
    np.save(Path(__file__).parents[1] / "quantize/mapping/blue_noise.npy", ranks())
