"""RegMix (Liu et al., 2024): measure random mixtures, fit loss against weights, and average those predicted best."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# Loss falls with about the logarithm of a share, until the share is so small that other groups teach as much.
_FLOORS, _REACHES, _RIDGES = (0.001, 0.01, 0.05, 0.25), (1, 2, 4, 8, 16), 10.0 ** np.arange(-8, 1)
_SIMULATED, _AVERAGED = 10_000, 100
_DIGITS = 4


def _similarity(some: Array, others: Array, floor: float, reach: float) -> Array:
    left, right = (np.log(mixtures + floor) / reach for mixtures in (some, others))
    distances = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
    return np.asarray(np.exp(-distances / (2 * some.shape[1])))


@dataclass(frozen=True)
class Surface:
    """Kernel ridge regression of loss on the logarithms of the weights."""

    mixtures: Array
    coefficients: Array
    mean: float
    floor: float
    reach: float

    @classmethod
    def fit(cls, mixtures: Array, losses: Array) -> Self:
        """The settings are those with the least leave-one-out error, which has a closed form."""
        fits, mean = [], float(losses.mean())
        for floor, reach in itertools.product(_FLOORS, _REACHES):
            values, vectors = np.linalg.eigh(_similarity(mixtures, mixtures, floor, reach))
            for ridge in _RIDGES:
                coefficients = vectors @ (vectors.T @ (losses - mean) / (values + ridge))
                error = np.abs(coefficients / (vectors**2 @ (1 / (values + ridge)))).mean()
                fits.append((error, cls(mixtures, coefficients, mean, floor, reach)))
        return min(fits, key=lambda fit: fit[0])[1]

    def predict(self, mixtures: Array) -> Array:
        return _similarity(mixtures, self.mixtures, self.floor, self.reach) @ self.coefficients + self.mean


def capped(mixtures: Array, caps: Array) -> Array:
    """What a weight has above its cap goes to the others, in proportion. The caps add up to 1 at least."""
    mixtures = np.maximum(mixtures, 1e-9)
    for _ in caps:
        is_full = mixtures >= caps
        free, room = np.where(is_full, 0, mixtures), 1 - (is_full * caps).sum(1, keepdims=True)
        mixtures = np.where(is_full, caps, free * room / np.maximum(free.sum(1, keepdims=True), 1e-30))
    return np.minimum(mixtures, caps)


def rank_correlation(some: Array, others: Array) -> float:
    """Spearman's, with the mean rank for ties; 0 where one side does not vary."""
    ranks = [np.searchsorted(np.sort(row), row) + np.searchsorted(np.sort(row), row, "right") for row in (some, others)]
    return float(np.corrcoef(np.array(ranks, float))[0, 1]) if all(np.ptp(row) for row in ranks) else 0.0


@dataclass
class Search:
    natural: Array
    caps: Array
    random: np.random.Generator

    def _around(self, centre: Array, strengths: Array) -> Array:
        shapes = np.maximum(centre * len(centre) * strengths[:, None], 0.05)
        draws = self.random.gamma(shapes) + 1e-12
        return capped(draws / draws.sum(1, keepdims=True), self.caps)

    def anywhere(self, count: int) -> Array:
        """Dirichlet draws, lopsided and even, about a point between the natural and the uniform mixture."""
        centre = (self.natural + 1 / len(self.natural)) / 2
        return self._around(centre, np.exp(self.random.uniform(np.log(0.7), np.log(8), count))).round(_DIGITS)

    def best(self, surface: Surface) -> Array:
        """Each round simulates mixtures closer about the mean of the best so far."""
        simulated = np.concatenate([self.anywhere(_SIMULATED), surface.mixtures])
        for strength in (5, 15, 50, 150):
            centre = simulated[np.argsort(surface.predict(simulated))[:_AVERAGED]].mean(0)
            simulated = self._around(centre, np.full(_SIMULATED, float(strength)))
        best = simulated[np.argsort(surface.predict(simulated))[:_AVERAGED]].mean(0)
        return np.asarray(best.round(_DIGITS))

    def run(self, measure: Callable[[Array], Array], trials: int) -> tuple[Array, Surface]:
        """A third of the trials are kept for the neighbourhood of what the others point to."""
        mixtures = self.anywhere(trials - trials // 3)
        losses = measure(mixtures)
        near = self._around(self.best(Surface.fit(mixtures, losses)), np.full(trials // 3, 12.0)).round(_DIGITS)
        surface = Surface.fit(np.concatenate([mixtures, near]), np.concatenate([losses, measure(near)]))
        return self.best(surface), surface
