"""A smooth GP and a leaf GP, averaged with a weight that is chosen out of fold."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from leafkernel.gp import GPRegressor
from leafkernel.intervals import HeldOut, Mixture
from leafkernel.leaf_gp import ForestSettings, LeafGPRegressor
from leafkernel.tables import Table
from leafkernel.training import Training

__all__ = ["StackedGPRegressor", "stacking_weight"]

TWIN = 0.3  # the other columns leave less than this share of a near-twin's sd
SLIP = 8  # sds from what they predict


def stacking_weight(first: np.ndarray, second: np.ndarray) -> float:
    r"""Return the first model's share, from 0 to 1, that gives the least squared error.

    With errors :math:`a` and :math:`b`, it is :math:`b^\top (b - a) / \|b - a\|^2`,
    clipped to that range, or one half if they are equal.

    Parameters
    ----------
    first, second : ndarray of shape (n,)
        The two models' errors on the same held-out rows.

    Examples
    --------
    >>> import numpy as np
    >>> from leafkernel.stacking import stacking_weight
    >>> stacking_weight(np.array([1.0, 1.0]), np.array([-3.0, -3.0]))
    0.75
    """
    size = np.square(gaps := second - first).sum()
    return float(np.clip(second @ gaps / size, 0, 1)) if size else 0.5


@dataclass
class Blend:
    """The two halves as the one component of a `Mixture`, and as its encoder."""

    smooth: Mixture
    leaves: Mixture
    weight: float
    noise_var: float
    X: np.ndarray  # the codes of the training rows
    width = 1  # each half makes its own blocks

    def transform(self, table: Table) -> Table:
        """Mend a value that left its range while its column's near-twins stayed put."""
        outside = table.codes != self._clipped(table).codes
        if not (outside := outside & ~np.isnan(table.codes)).any():
            return table
        empty = np.isnan(self.X).all(axis=0)
        scaler = StandardScaler().fit(np.where(empty, 0.0, self.X))
        Z, new = (np.nan_to_num(scaler.transform(A)) for A in (self.X, table.codes))
        precision = np.linalg.inv(Z.T @ Z / len(Z) + 1e-3 * np.eye(Z.shape[1]))
        # Each value's distance from its regression on the other columns, and that sd.
        gaps, stds = new @ precision / np.diag(precision), np.diag(precision) ** -0.5
        odd = np.abs(gaps) / stds
        slips = (odd == odd.max(axis=1, keepdims=True)) & (odd > SLIP) & (stds < TWIN)
        shifts = np.where(outside & slips, gaps * scaler.scale_, 0.0)
        return replace(table, codes=table.codes - shifts)

    def _clipped(self, table: Table) -> Table:
        low, high = np.fmin.reduce(self.X), np.fmax.reduce(self.X)
        return replace(table, codes=table.codes.clip(low, high))

    def unknown(self, table: Table) -> np.ndarray:
        return self.smooth.encoder.unknown(table)

    def mean(self, table: Table) -> np.ndarray:
        inside = self.smooth.mean(self._clipped(table))
        gap = self.leaves.mean(table) - inside
        return self.smooth.mean(table) + (1 - self.weight) * gap

    def moments(self, table: Table, full: bool) -> tuple[np.ndarray, np.ndarray]:
        if full:
            raise ValueError("The stack is not one posterior, and has no covariance.")
        inside = self.smooth.moments(self._clipped(table))
        halves = self.smooth, self.leaves
        smooth, leaves = (np.sqrt(m.moments(table)[1:3].sum(axis=0)) for m in halves)
        # Leaving the data never narrows the error bar.
        leaves += np.maximum(smooth - np.sqrt(inside[1:3].sum(axis=0)), 0.0)
        return self.mean(table), (leaves + self.weight * (smooth - leaves)) ** 2


@dataclass(repr=False, eq=False)
class StackedGPRegressor(ForestSettings):
    r"""A weighted average of `GPRegressor` and `LeafGPRegressor`.

    With :math:`g` the smooth GP's mean and :math:`h` the leaf GP's, it predicts

    .. math::

        \lambda \, g(x) + (1 - \lambda) \, [h(x) + g(x) - g(\tilde x)],

    where :math:`\tilde x` is :math:`x` with each column clipped to its training range.
    Inside that range the last two terms cancel. Outside it trees are flat, and the
    smooth GP supplies the change. The weight :math:`\lambda` minimises the squared
    error of out-of-fold predictions.

    A value outside its column's range is taken for a slip, such as 0 for a missing
    measurement, if the other columns predict that column closely and disagree with it.
    Their prediction is then used in its place.

    Parameters
    ----------
    kernel : str or scikit-learn kernel, default="matern32"
        As for `GPRegressor`, whose limit on the number of rows applies.
    forest : BART or tree regressor, optional
        As for `LeafGPRegressor`.
    calibrate, cv, n_jobs, progress, random_state
        As for `LeafGPRegressor`. The same folds choose the weight, which is one half
        with fewer than ten rows.

    Attributes
    ----------
    weight_ : float
        :math:`\lambda`, the smooth GP's share, from 0 to 1.
    smooth_ : GPRegressor
    leaves_ : LeafGPRegressor
        The two models, fitted to all the rows.
    noise_var_ : float
        The weighted average of their noise variances.
    held_out_ : DataFrame or None
        As for `LeafGPRegressor`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Set when X is a frame with text names.

    Notes
    -----
    The stack is not the posterior of one model, so it has no covariance or samples.
    Its std is the two models' stds, combined as their means are. Inside the training
    range that is the most that the std of their average can be.

    Examples
    --------
    >>> from leafkernel import StackedGPRegressor
    >>> from leafkernel.datasets import make_demo1
    >>> data = make_demo1()
    >>> model = StackedGPRegressor(progress=False).fit(data.X, data.y)
    >>> lower, upper = model.predict_interval(data.X_test)
    >>> bool(((lower < data.y_test) & (data.y_test < upper)).mean() > 0.85)
    True
    """

    kernel: Any = "matern32"
    forest: Any = None

    def _fit_model(self, data: Training, hold: bool) -> Mixture:
        data.require_variation()
        options = self.get_params(deep=False)
        smooth = GPRegressor(options.pop("kernel"), calibrate=self.calibrate)
        smooth.cv, leaves = self.cv, LeafGPRegressor(**options)
        self.smooth_, self.leaves_ = smooth._fit(data, True), leaves._fit(data, True)
        a, b = smooth._mixture.held, leaves._mixture.held
        self.weight_ = w = stacking_weight(a.errors, b.errors) if a and b else 0.5
        self.noise_var_ = w * float(smooth.noise_var_) + (1 - w) * leaves.noise_var_
        blend = Blend(smooth._mixture, leaves._mixture, w, self.noise_var_, data.codes)
        mixture = Mixture(blend, [blend], data)
        if a and b:
            halves = np.array([[h.mean, np.sqrt(h.var), h.noise] for h in (a, b)])
            mean, std, noise = w * halves[0] + (1 - w) * halves[1]
            mixture.held = HeldOut(a.rows, a.fold, a.y, mean, std**2, 0 * std, noise)
        return mixture
