"""The search for hyperparameters: what it climbs, and how."""

from operator import itemgetter
from typing import Any

import numpy as np
from scipy.optimize import minimize

from leafkernel.checks import bounds, choice, count
from leafkernel.gp import starts
from leafkernel.gp.likelihood import Likelihood
from leafkernel.kernels import Stationary

LOG_SD = 1.5  # the hyperprior's standard deviation for a log hyperparameter


def log_hyperprior(theta: np.ndarray, spreads: np.ndarray, unit: float) -> tuple:
    """Return a weak log prior on a stationary kernel's theta, and its gradient.

    Plain maximum likelihood, given many columns and few rows, explains the noise by
    short length scales on useless columns. Each term here costs a few nats, which
    any real signal outweighs. `spreads` are the columns' standard deviations and
    `unit` is the variance of y, so that the prior does not depend on units.
    """
    gradient, used = np.zeros_like(theta), np.flatnonzero(spreads != starts.IGNORED)
    relevance = np.log(spreads[used]) - theta[1 + used]
    # A column must earn a short length scale, and one unlike the other columns'.
    odds, unlike = np.exp(relevance), (relevance - relevance.mean()) / LOG_SD
    value = -3 * np.log1p(odds).sum() - np.square(unlike).sum() / 2
    gradient[1 + used] = 3 * odds / (1 + odds) + unlike / LOG_SD
    # With no signal variance, the band would close on the mean of y.
    shortfall = min(theta[0] - np.log(unit), 0.0) / LOG_SD
    value, gradient[0] = value - shortfall**2 / 2, -shortfall / LOG_SD
    if len(theta) > 1 + len(spreads):  # with no noise, the mean would interpolate
        odds = 0.1 * unit * np.exp(-theta[-1])
        value, gradient[-1] = value - np.log1p(odds) / 2, odds / (1 + odds) / 2
    return float(value), gradient


class Search:
    """The search that `gp` asks for, with `theta` as its first start.

    `unit` is the variance of y. It keeps the bounds and the stopping rule free of y's
    units. Each of `starts` is an array of candidates, and a climb begins at the best.
    """

    def __init__(self, gp: Any, model: Likelihood, theta: Any, unit: float) -> None:
        if not callable(gp.optimizer):
            choice(gp.optimizer, "A named optimizer", ["fmin_l_bfgs_b", None])
        self.gp, self.unit, self.likelihood = gp, unit, model.without_copies()
        ranges, self.spreads = starts.column_scales(model.X)
        kernel, self.noisy = model.kernel, gp.noise_var is None  # noise is learned
        self.named = isinstance(kernel, Stationary)
        if isinstance(kernel, Stationary):
            limits = [self._box("signal_var", unit), self._box("length_scale", ranges)]
            lengths = [np.nan, *starts.typical_lengths(self.spreads)]
        else:
            limits = [kernel.kernel.bounds.reshape(-1, 2)]
            lengths = starts.lengths_in(kernel.kernel, self.spreads)
        if self.noisy:
            limits.append(self._box("noise_var", unit))
            lengths.append(np.nan)
        self.bounds, is_length = np.vstack(limits), ~np.isnan(lengths)
        typical = np.where(is_length, np.log(lengths), theta)
        grid = starts.grid_starts(typical, is_length, self.noisy)
        # Even a warm start competes with the grid: new data can leave it on a plateau.
        self.starts = [grid] if np.allclose(theta, typical) else [theta[None], grid]
        # Most of a wide box is flat, so restarts are drawn from the part near the data.
        low, high = (np.clip(typical + reach, *self.bounds.T) for reach in (-4.0, 2.5))
        shape = count(gp.n_restarts, "n_restarts", 0), 1, len(theta)
        rng = np.random.default_rng(gp.random_state)
        self.starts.extend(rng.uniform(low, high, shape))

    def _box(self, name: str, units: Any) -> np.ndarray:
        pairs = getattr(self.gp, name := f"{name}_bounds")
        return np.log(np.c_[units] * bounds(pairs, name, (np.size(units), 2)))

    def run(self, once: bool, in_fold: bool) -> np.ndarray:
        """Return the best theta. `once`, or in a fold, there is a single climb."""
        X, y = self.likelihood.X, self.likelihood.y
        if many_columns := self.named and X.shape[1] > 1:
            self.starts.append(starts.sparse_starts(X, y, self.unit, self.noisy))
        if once or in_fold:
            return self._climb(np.vstack(self.starts), 1e-5 if in_fold else 1e-8)[0]
        best = min(map(self._climb, self.starts), key=itemgetter(1))
        if many_columns and len(woken := starts.waking_starts(best[0], X)):
            best = min(best, self._climb(woken), key=itemgetter(1))
        return best[0]

    def _loss(self, theta: np.ndarray, eval_gradient: bool = True) -> Any:
        self.gp.n_evaluations_ += 1
        weak = self.named and self.gp.hyperprior
        prior, pull = log_hyperprior(theta, self.spreads, self.unit) if weak else (0, 0)
        value, gradient = self.likelihood(theta, eval_gradient)
        # Per row, or L-BFGS-B's first step would leap to a corner of the bounds.
        value = -(value + prior) / (n := len(self.likelihood.y)) - np.log(self.unit) / 2
        return (value, -(gradient + pull) / n) if eval_gradient else value

    def _climb(self, thetas: np.ndarray, tolerance: float = 1e-8) -> tuple:
        """Return the theta and the loss that are reached from the best of `thetas`."""
        thetas = np.unique(np.clip(thetas, *self.bounds.T), axis=0)
        losses = [self._loss(theta, False) for theta in thetas]
        start, first = thetas[np.argmin(losses)], min(losses)
        if not np.isfinite(first):  # every start is singular
            return start, first
        if callable(self.gp.optimizer):
            theta, value = self.gp.optimizer(self._loss, start, self.bounds)
            return np.array(theta, dtype=float), value

        def walled(theta: np.ndarray) -> tuple[float, np.ndarray]:
            # L-BFGS-B gives up at an infinite loss, but steps back from a high one.
            value, gradient = self._loss(theta)
            return (value if np.isfinite(value) else first + 1), gradient

        options = {"ftol": tolerance, "gtol": 1e-7, "maxcor": 30}
        method = {"method": "L-BFGS-B", "bounds": self.bounds, "options": options}
        found = minimize(walled, start, jac=True, **method)
        return found.x, found.fun
