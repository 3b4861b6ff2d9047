"""How far f may have moved, beyond the range of the training rows."""

import numpy as np

from leafkernel.intervals.mixture import Mixture
from leafkernel.runtime import blocks
from leafkernel.tables import Table

KNOTS, N_PROBES = [0.05, 0.275, 0.5, 0.725, 0.95], 12
ANY = -np.inf, np.inf
NEAR = 0.1  # within this share of its range beyond a column's end, a row is ordinary


class Outside:
    """Suppose that slopes outside the range are about as steep as those inside.

    Each column's slope is measured on the fit, by moving some training rows along it.
    f then gets two more terms with independent N(0, 1) coefficients: the sum over the
    columns of slope times distance below the range, and the same above it. The range
    is first stretched by `margin` times its length at each end.
    """

    def __init__(self, mixture: Mixture, table: Table, margin: float) -> None:
        codes, y, is_label = table.codes, table.y, table.columns.is_label
        self.low, self.high = np.fmin.reduce(codes), np.fmax.reduce(codes)
        self.margin = margin * (self.high - self.low)
        self.slopes, self.trends = np.zeros((2, len(is_label)))
        self.floor = 0.0 if y.min() >= 0 else -np.inf
        self.values = (y.min(), y.max()) if len(np.unique(y)) == 2 else ANY
        used = np.flatnonzero(~is_label & (self.low < self.high))
        if not len(used):
            return
        donors = np.array([_rows_along(codes[:, j]) for j in used])
        probes = np.argsort(y)[np.linspace(0, len(y) - 1, N_PROBES).astype(int)]
        rows, donor = np.broadcast_arrays(probes, donors[..., None])
        cells = used.repeat(rows[0].size)[:, None] == np.arange(len(is_label))
        moved = table[rows.ravel()].borrowing(cells, table[donor.ravel()])
        rises = np.diff(mixture.mean(moved).reshape(rows.shape), axis=1)
        runs = np.diff(codes[donors, used[:, None]])
        squares = np.square(rises).mean(axis=2) / np.where(runs > 0, runs, np.inf)
        self.slopes[used] = np.sqrt(squares.sum(axis=1) / runs.sum(axis=1))
        self.trends[used] = rises.mean(axis=2).sum(axis=1) / runs.sum(axis=1)

    def include(self, codes: np.ndarray, y: np.ndarray) -> None:
        """Take in more training rows."""
        self.low = np.fmin(self.low, np.fmin.reduce(codes))
        self.high = np.fmax(self.high, np.fmax.reduce(codes))
        self.floor = self.floor if y.min() >= 0 else -np.inf
        self.values = self.values if np.isin(y, self.values).all() else ANY

    def distances(self, codes: np.ndarray) -> np.ndarray:
        """Return how far each cell is below and above its range, of shape (2, n, d)."""
        return np.fmax([self.low - codes, codes - self.high] - self.margin, 0.0)

    def terms(self, codes: np.ndarray) -> np.ndarray:
        """Return the two terms' sds at each row, of shape (2, n)."""
        cuts = blocks(len(codes), 4 * codes.shape[1])
        return np.hstack([self.distances(codes[rows]) @ self.slopes for rows in cuts])

    def matters(self, codes: np.ndarray) -> bool:
        """Tell if any of these rows' means or variances are changed."""
        return self.values != ANY or bool(self.distances(codes).any())

    def variance_slopes(self, codes: np.ndarray) -> np.ndarray:
        """Return half the gradient of the two terms' variance, of shape (n, d)."""
        distances = self.distances(codes)
        below, above = (distances @ self.slopes)[..., None] * (distances > 0)
        return self.slopes * (above - below)

    def possible(
        self, ends: np.ndarray, codes: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        """Keep ends from zero up if y was, unless the trend leads a far row below."""
        margin = NEAR * (self.high - self.low)
        far = np.nan_to_num(codes - codes.clip(self.low - margin, self.high + margin))
        falls = far @ self.trends < -np.maximum(mean, 0.0)
        return np.maximum(ends, np.where(falls, -np.inf, self.floor)).clip(*self.values)


def _rows_along(column: np.ndarray) -> np.ndarray:
    """Return the rows at some quantiles of a column, or its ends if those are equal."""
    order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
    rows = order[np.round(np.multiply(KNOTS, len(order) - 1)).astype(int)]
    return rows if np.ptp(column[rows]) else order[[0, 0, 0, 0, -1]]
