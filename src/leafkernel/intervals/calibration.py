"""From held-out errors to the two ends of each row's interval."""

from itertools import product

import numpy as np
from scipy import stats
from scipy.special import expit, softmax
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import QuantileTransformer

from leafkernel.intervals.held_out import HeldOut
from leafkernel.training import Training

# A row's scale is (the model's own sd) ** a times (the forest's guess) ** b.
POWERS = np.array([*product([0, 0.5, 1], [0, 0.25, 0.5, 0.75, 1, 1.25])])
LEVELS = np.c_[[0.025, 0.05, 0.1, 0.25, 0.75, 0.9, 0.95, 0.975]]
# The model's own shape and a normal curve each count for this many held-out rows.
SHAPE_ROWS, NORMAL_ROWS = 20, 10


class Calibration:
    """Quantiles of the held-out errors, after each is divided by its row's scale.

    Extra trees learn the size of the errors from the columns, the predicted mean and
    its variance. No row's scale comes from trees that saw its error, or its group's.

    Parameters
    ----------
    held : HeldOut
    data : Training
        All the training rows.
    """

    def __init__(self, held: HeldOut, data: Training) -> None:
        units = data.copies if data.groups is None else data.groups
        errors, units = held.errors, np.unique(units[held.rows], return_inverse=True)[1]
        self.noise, n = held.noise.mean(), units.max() + 1
        var, self.least_var = held.var, held.var.min()
        features = np.c_[data.codes[held.rows], held.mean, var]
        self.used = ~np.isnan(features).all(axis=0)
        self.ranks = QuantileTransformer(n_quantiles=min(n, 100), subsample=None)
        features = self.ranks.fit_transform(features[:, self.used])
        sizes = np.abs(errors) / (np.abs(errors).mean() or 1.0)
        parts = (held.fold if held.fold.max() > 1 else units) % 5
        self.forests, guesses = [], np.ones(len(errors))
        for own in (parts == part for part in np.unique(parts) if n > 1):
            forest = ExtraTreesRegressor(24, min_samples_leaf=8, max_features=0.5)
            forest.set_params(random_state=0).fit(features[~own], sizes[~own])
            guesses[own] = forest.predict(features[own])
            self.forests.append(forest)
        logs = self._logs(var, guesses)
        losses = np.log([_loss(errors, np.exp(powers @ logs)) for powers in POWERS])
        best = softmax(-n * losses / 2) @ POWERS
        self.powers = np.average([best, [1, 0]], axis=0, weights=[n, SHAPE_ROWS])
        self.scales = np.exp(self.powers @ logs)

        # Few errors say little about a far quantile, so a t curve's are pooled in.
        scores, edges = errors / self.scales, expit(np.linspace(-20, 20, 2001))
        curve = stats.t.ppf(edges[1:] / 2 + edges[:-1] / 2, max(n - 1, 2))
        pooled = np.r_[scores, curve * np.abs(scores).mean() * np.sqrt(np.pi / 2)]
        weights = np.r_[0 * scores + n / len(scores), NORMAL_ROWS * np.diff(edges)]
        order = np.argsort(pooled)
        self.quantiles = pooled[order]
        self.shares = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()

    def _logs(self, var: np.ndarray, guesses: np.ndarray) -> np.ndarray:
        return np.log([np.sqrt(var + self.noise), guesses + 0.02])

    def scale(self, codes: np.ndarray, mean: np.ndarray, var: np.ndarray) -> np.ndarray:
        """Return the scale of new rows, given the mean and the variance of f."""
        var = np.maximum(var, self.least_var)  # nothing is known of any that is less
        features = self.ranks.transform(np.c_[codes, mean, var][:, self.used])
        guesses = [trees.predict(features) for trees in self.forests] or [0 * mean + 1]
        return np.exp(self.powers @ self._logs(var, np.mean(guesses, 0)))

    def ends(self, tail: float) -> np.ndarray:
        """Return the errors that leave `tail` on each side, at scale 1, as a column."""
        return np.c_[np.interp([tail, 1 - tail], self.shares, self.quantiles)]


def _loss(errors: np.ndarray, scales: np.ndarray) -> float:
    """Return a sum of interval scores at several levels, on an equal footing."""
    misses = errors - np.quantile(errors / scales, LEVELS[:, 0])[:, None] * scales
    pinball = np.maximum(LEVELS * misses, (LEVELS - 1) * misses)
    return np.mean(pinball / stats.norm.pdf(stats.norm.ppf(LEVELS))) + 1e-300
