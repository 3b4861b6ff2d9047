r"""Criteria for choosing a length scale and a noise variance, and their optima.

The model throughout has mean zero and the kernel
:math:`k(x, x') = \exp(-\lVert x - x' \rVert^2 / 2 \ell^2)`, of amplitude 1, so y
should be standardised first. Its noise variance :math:`\eta` is also the penalty of
kernel ridge regression. One eigendecomposition serves every noise variance.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import minimum_filter
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from leafkernel.checks import bounds, choice, positive
from leafkernel.folds import read_splits
from leafkernel.kriging import Spectrum
from leafkernel.runtime import blas_threads, check_memory
from leafkernel.tables import check_order, read_matrix, read_target

__all__ = ["Optimum", "cv_surface", "lml_surface", "search"]

MIN_NOISE_VAR = 1e-12  # the round-off in an eigenvalue of K can be this large

_spectrum = partial(Spectrum, trim=False)


class Optimum(NamedTuple):
    """The result of `search`.

    Attributes
    ----------
    length_scale, noise_var : float
    value : float
        The log marginal likelihood, or the cross-validated mean squared error.
    """

    length_scale: float
    noise_var: float
    value: float


def lml_surface(
    X: ArrayLike, y: ArrayLike, length_scales: ArrayLike, noise_vars: ArrayLike
) -> np.ndarray:
    r"""The log marginal likelihood of an RBF kernel of amplitude 1, over a grid.

    With :math:`C = K + \eta I`, it is

    .. math::

        -\tfrac12 y^\top C^{-1} y - \tfrac12 \log \det C - \tfrac n2 \log 2\pi .

    Parameters
    ----------
    X : array of shape (n, d)
        At most 7,905 rows.
    y : array of shape (n,)
        Used as given. The model expects a mean near 0 and a variance near 1.
    length_scales : array of shape (h,)
        Positive, in the units of X.
    noise_vars : array of shape (g,)
        At least 1e-12.

    Returns
    -------
    ndarray of shape (h, g)
        Higher is better.

    Examples
    --------
    >>> from leafkernel.tuning import lml_surface
    >>> lml_surface([[0], [1], [2]], [-1, 0, 1], [0.1, 1], [0.1, 1]).round(2)
    array([[-3.81, -4.3 ],
           [-3.54, -4.24]])
    """
    return _Surface(X, y, "lml", None, None)(length_scales, noise_vars)


def cv_surface(
    X: ArrayLike,
    y: ArrayLike,
    length_scales: ArrayLike,
    noise_vars: ArrayLike,
    cv: Any = 5,
    *,
    groups: ArrayLike | None = None,
) -> np.ndarray:
    r"""The cross-validated error of kernel ridge regression, over a grid.

    Each fold predicts its test rows by :math:`K_* (K + \eta I)^{-1} y`, and the result
    is the mean of the folds' mean squared errors. This is what `GridSearchCV` finds
    for ``KernelRidge(kernel="rbf", alpha=noise_var, gamma=0.5 / length_scale**2)``.

    Parameters
    ----------
    X : array of shape (n, d)
        At most 7,905 rows.
    y : array of shape (n,)
        Used as given. The model has no intercept, so centre y first.
    length_scales : array of shape (h,)
        Positive, in the units of X.
    noise_vars : array of shape (g,)
        The ridge penalties :math:`\eta`; at least 1e-12.
    cv : int, scikit-learn splitter or iterable of (train, test), default=5
        As in scikit-learn, an integer gives consecutive folds with no shuffling. The
        folds are drawn once and serve every cell. `LeaveOneOut` is computed in closed
        form, at about the cost of one fit.
    groups : array of shape (n,), optional
        Labels for a splitter that keeps groups together. With them, an integer `cv`
        means `GroupKFold`.

    Returns
    -------
    ndarray of shape (h, g)
        In the squared units of y. Lower is better.

    Examples
    --------
    >>> from leafkernel.tuning import cv_surface
    >>> cv_surface([[0], [1], [2]], [-1, 0, 1], [0.1, 1], [0.1, 1], cv=3).round(2)
    array([[0.67, 0.67],
           [0.36, 0.63]])
    """
    return _Surface(X, y, "cv", cv, groups)(length_scales, noise_vars)


def search(
    X: ArrayLike,
    y: ArrayLike,
    criterion: Literal["lml", "cv"] = "lml",
    *,
    length_scale_bounds: tuple[float, float] | None = None,
    noise_var_bounds: tuple[float, float] = (1e-10, 100.0),
    cv: Any = 5,
    groups: ArrayLike | None = None,
) -> Optimum:
    """Find the best point of `lml_surface` or `cv_surface` within bounds.

    A logarithmic grid maps the whole box, and SciPy's Nelder-Mead method refines the
    three best of the grid's local optima. There is no starting point to stall at and
    no seed, but an optimum narrower than the grid's step (a factor of 1.26) can be
    missed.

    Parameters
    ----------
    X : array of shape (n, d)
        At most 7,905 rows.
    y : array of shape (n,)
        Used as given. The model expects a mean near 0 and a variance near 1.
    criterion : {"lml", "cv"}, default="lml"
        Maximise the log marginal likelihood, or minimise the cross-validated error.
    length_scale_bounds : (low, high), optional
        By default, from a tenth of the least distance between distinct rows to 100
        times the greatest.
    noise_var_bounds : (low, high), default=(1e-10, 100)
    cv, groups
        As in `cv_surface`. Only ``criterion="cv"`` uses them.

    Returns
    -------
    Optimum

    Warns
    -----
    ConvergenceWarning
        If a bound does as well as the optimum, so that the data have not settled that
        hyperparameter.

    Examples
    --------
    >>> from leafkernel.datasets import make_damped_sine
    >>> from leafkernel.tuning import search
    >>> data = make_damped_sine()
    >>> [round(number, 3) for number in search(data.X, data.y)]
    [0.147, 0.089, -48.478]
    """
    surface = _Surface(X, y, choice(criterion, "criterion", ["lml", "cv"]), cv, groups)
    if not len(gaps := surface.distances[surface.distances > 0]):
        raise ValueError("All rows of X are equal, so no length scale is best.")
    if length_scale_bounds is None:
        length_scale_bounds = gaps.min() / 10, gaps.max() * 100
    names = "length_scale_bounds", "noise_var_bounds"
    box = np.array([*map(bounds, [length_scale_bounds, noise_var_bounds], names)])
    sign = -1 if criterion == "lml" else 1

    def loss(log_scales: ArrayLike, log_noises: ArrayLike) -> np.ndarray:
        return sign * surface(np.exp(log_scales), np.exp(log_noises).clip(*box[1]))

    theta, least = _global_minimum(loss, np.log(box))
    edges = loss(np.log(box[0]), theta[1]), loss(theta[0], np.log(box[1]))
    for name, pair, edge in zip(names, box, edges, strict=True):
        if edge.min() <= least + 1e-9 * abs(least):
            warnings.warn(
                f"The bound {pair[edge.argmin()]:.3g} of {name} does as well as any "
                "value inside. Check that y is standardised, and look at the surface: "
                "widen the bound if it still improves there.",
                ConvergenceWarning,
                stacklevel=2,
            )
    length_scale, noise_var = np.exp(theta).clip(*box.T).tolist()
    return Optimum(length_scale, noise_var, sign * least)


def _global_minimum(loss: Callable, box: np.ndarray) -> tuple[np.ndarray, float]:
    """Minimise a loss that takes two axes of a grid, over a 2 x (low, high) box."""
    axes = [np.linspace(a, b, 3 + int(10 * (b - a) / np.log(10))) for a, b in box]
    grid = loss(*axes)
    is_dip = grid == minimum_filter(grid, size=3)
    # Cells of equal value lie on one plateau, and count as one dip.
    dips = np.argwhere(is_dip)[np.unique(grid[is_dip], return_index=True)[1]]
    # A simplex that is clipped at a bound sticks to it. So move freely in angles whose
    # sines span the box.
    middle, radius, results = box.mean(1), np.ptp(box, axis=1) / 2, []

    def at(angles: np.ndarray) -> float:
        return loss(*middle + radius * np.sin(angles)).item()

    for dip in dips[:3]:
        cells = dip + np.array([[0, 0], [1, 0], [0, 1]]) * np.where(dip > 0, -1, 1)
        simplex = np.arcsin(2 * cells / np.subtract(grid.shape, 1) - 1)
        options = {"initial_simplex": simplex, "xatol": 1e-6, "fatol": np.inf}
        results.append(minimize(at, simplex[0], method="Nelder-Mead", options=options))
    best = min(results, key=lambda result: result.fun)
    return middle + radius * np.sin(best.x), float(best.fun)


class _Surface:
    """Checked data, with any folds drawn once, and their criterion over a grid."""

    def __init__(self, X: Any, y: Any, kind: str, cv: Any, groups: Any) -> None:
        check_order(X=X, y=y, groups=groups)
        X = read_matrix(X)
        self.y = read_target(np.ravel(y) if np.shape(y)[1:] == (1,) else y, len(X))
        check_memory(8 * len(X) ** 2, f"{len(X):,} rows", "Tune on a random subset.")
        # cdist subtracts before it squares, so a large offset in X costs no accuracy.
        self.distances, rows = cdist(X, X), np.arange(len(X))
        self.folds = read_splits(cv, X, self.y, groups) if kind == "cv" else []
        self.complete = all(np.array_equal(np.sort(np.r_[f]), rows) for f in self.folds)

    def __call__(self, length_scales: ArrayLike, noise_vars: ArrayLike) -> np.ndarray:
        scales = positive(np.atleast_1d(length_scales), "length_scales", ("h",))
        noises, rows = positive(np.atleast_1d(noise_vars), "noise_vars", ("g",)), []
        if noises.min() < MIN_NOISE_VAR * (1 - 1e-9):
            raise ValueError(
                f"The noise variance {noises.min():g} is below {MIN_NOISE_VAR:g}, and "
                "is lost in the round-off of a kernel of amplitude 1."
            )
        with np.errstate(over="ignore", invalid="ignore"), blas_threads(len(self.y)):
            for scale in scales:
                K = np.exp(-0.5 * (self.distances / scale) ** 2)
                K[K < 1e-30] = 0.0  # far below round-off; underflow would slow LAPACK
                rows.append(self._score(K, noises))
        if not np.isfinite(rows).all():
            raise ValueError("y is so large that its squares overflow. Standardise it.")
        return np.array(rows)

    def _score(self, K: np.ndarray, noises: np.ndarray) -> np.ndarray:
        y, tests = self.y, [test for _, test in self.folds]
        if not tests:
            return _spectrum(K, y).log_marginal_likelihood(noises)
        # If each fold trains on all the rows that it does not test, one spectrum serves
        # them all. That is the cheaper way unless test sets are wide or noises many.
        if (widest := max(map(len, tests))) == 1 and self.complete:
            residuals: Any = _spectrum(K, y).leave_one_out(noises)[0][np.array(tests)]
        elif self.complete and len(noises) * widest**2 <= 2 * (len(y) - widest) ** 2:
            spectrum = _spectrum(K, y)
            residuals = [spectrum.leave_out(test, noises) for test in tests]
        else:
            residuals = []
            for train, test in self.folds:
                weights = _spectrum(K[np.ix_(train, train)], y[train]).weights(noises)
                residuals.append(y[test, None] - K[np.ix_(test, train)] @ weights)
        return np.mean([np.mean(r**2, axis=0) for r in residuals], axis=0)
