"""What the three estimators share: the outline of a fit, and every prediction."""

import copy
import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from leafkernel.checks import count, noise_variances, tail_probability
from leafkernel.intervals import Calibration, HeldOut, Mixture, Outside
from leafkernel.runtime import check_memory, working
from leafkernel.tables import Table, check_order
from leafkernel.training import Training


class Regressor(RegressorMixin, BaseEstimator):
    """An estimator supplies `_fit_model`, which gives its posterior as a `Mixture`."""

    cv: Any
    calibrate: bool
    noise_var_: Any
    _calibration: Any
    _outside: Any
    # How far beyond the rows the mean keeps up with a trend, as a share of their range.
    _margin = 0.0

    def _fit_model(self, data: Training, hold: bool) -> Mixture:
        """Fit, set the model's own attributes, and with `hold` predict out of fold."""
        raise NotImplementedError

    def _calibrates(self) -> bool:
        return self.calibrate

    def _training(self, X: Any, y: Any, groups: Any) -> Training:
        return Training(X, y, groups, self.cv)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the model, and measure its errors on rows that are held out in turn.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n, d)
            A frame may hold numbers, text, categories, booleans, dates and gaps.
        y : array of shape (n,)
            Matched to the rows of X by position. Missing values are refused.
        groups : array of shape (n,), optional
            A label for each row, such as a patient. Whole groups are then held out,
            so the intervals are those for a row of a new group.

        Returns
        -------
        self
        """
        data = self._training(X, y, groups)
        if self._calibrates():
            data.drop_wild_rows()
        # A copy is fitted, so that a failed fit leaves the last one whole.
        self.__dict__ = copy.copy(self)._fit(data, self._calibrates()).__dict__
        return self

    def _fit(self, data: Training, hold: bool) -> Self:
        was = working.set(self.get_params(deep=False))
        self._mixture = self._fit_model(data, hold and data.can_calibrate)
        working.reset(was)
        self._calibration = self._outside = self.held_out_ = None
        if (held := self._mixture.held) and self._calibrates():
            self._outside = Outside(self._mixture, data, self._margin)
            self._calibration = Calibration(held, data)
            self.held_out_ = self._describe_held_out(held, data)
        self._kept, self._columns, names = data.kept, data.columns, data.columns.names
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _describe_held_out(self, held: HeldOut, data: Training) -> pd.DataFrame:
        found, codes = self._calibration, data.codes[held.rows]
        ends = held.mean + found.ends(0.025) * found.scales
        share = np.interp(held.errors / found.scales, found.quantiles, found.shares)
        mean = held.mean.clip(*self._outside.values)
        lower, upper = self._outside.possible(ends, codes, held.mean)
        frame = pd.DataFrame(
            {"y": held.y, "prediction": mean, "lower": lower, "upper": upper},
            np.flatnonzero(data.kept)[held.rows],
        ).assign(level=np.abs(2 * share - 1), own_std=held.own_std)
        frame = frame[~frame.index.duplicated()].reindex(range(len(data.kept)))
        return frame.set_axis(data.index)

    def _beyond(self, codes: np.ndarray) -> np.ndarray:
        """Return the sds of any terms that widen f outside the range."""
        return self._outside.terms(codes) if self._outside else codes.T[:0]

    def _require_fit(self) -> None:
        if not hasattr(self, "_mixture"):
            name = type(self).__name__
            raise NotFittedError(f"This {name} is not fitted yet: call fit first.")

    def _read(self, X: Any) -> Table:
        """Return new rows, with one warning if they hold what the fit did not see."""
        self._require_fit()
        table = self._columns.read(X, type(self).__name__)
        if (unknown := self._mixture.encoder.unknown(table)).any():
            frame = self._columns.select(X)
            found = [
                f"{name!r} (such as {frame[name].iloc[[cells.argmax()]].tolist()[0]!r})"
                for name, cells in zip(frame, unknown.T, strict=True)
                if cells.any()
            ]
            warnings.warn(
                f"Column {', '.join(found)} holds a label or a gap that the fit did "
                f"not see, in {unknown.any(axis=1).sum()} rows. They are predicted as "
                "if that value were unknown.",
                stacklevel=3,
            )
        return table

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Any:
        r"""Predict the function f, without noise.

        Parameters
        ----------
        X : array or frame of shape (n_test, d)
            A frame's columns are matched by name, and any others are ignored.
        return_std, return_cov : bool, default=False
            At most one of them. A covariance is refused beyond 11,180 rows.

        Returns
        -------
        mean : ndarray of shape (n_test,)
        std or cov : ndarray of shape (n_test,) or (n_test, n_test)
            Only if asked for.
        """
        if return_std and return_cov:
            raise ValueError("Ask for at most one of return_std and return_cov.")
        table = self._read(X)
        beyond = self._beyond(table.codes)
        if return_cov:
            mean, spread = self._mixture.mean_and_cov(table)
            spread += beyond.T @ beyond
        elif return_std:
            mean, within, between, _ = self._mixture.moments(table)
            spread = np.sqrt(within + between + np.square(beyond).sum(axis=0))
        else:
            mean = self._mixture.mean(table)
        mean = mean.clip(*self._outside.values) if self._outside else mean
        return (mean, spread) if return_std or return_cov else mean

    def predict_interval(
        self,
        X: ArrayLike,
        level: float = 0.95,
        *,
        noise: bool = True,
        noise_var: ArrayLike | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        r"""Return a central interval for a new observation y at each row.

        Its ends are :math:`\bar f(x) + q \, s(x)`, where :math:`s` is a scale learned
        from the held-out errors and the two :math:`q` are quantiles of those errors
        over their scales. Outside the range of the training rows it widens with
        distance, and it leaves out values that y cannot take. With
        ``calibrate=False``, the ends are quantiles of the model's own posterior.

        Parameters
        ----------
        X : array or frame of shape (n_test, d)
        level : float, default=0.95
        noise : bool, default=True
            If False, leave out the noise, which gives the band for f. It is never
            wider than the interval for y.
        noise_var : float or array of shape (n_test,), optional
            The new rows' noise, if you know it. It is added to the posterior of f, in
            place of what the held-out errors show.

        Returns
        -------
        lower, upper : ndarray of shape (n_test,)
        """
        check_order(X=X, noise_var=noise_var)
        table, tail = self._read(X), tail_probability(level)
        known, z = noise_var if noise else 0.0, ndtri([[tail], [1 - tail]])
        beyond = z * np.linalg.norm(self._beyond(table.codes), axis=0)
        mean, *parts = self._mixture.moments(table) if self._calibration else [0.0]
        reach = z * np.inf
        if (found := self._calibration) and noise_var is None:
            reach = found.ends(tail) * found.scale(table.codes, mean, sum(parts[:2]))
            # The held-out rows may have had no unknown values to learn from.
            odd, own = self._mixture.encoder.unknown(table), z * np.sqrt(sum(parts))
            reach = np.where(odd.any(axis=1) & (z * own > z * reach), own, reach)
        ends = mean + reach + beyond
        if known is not None or not found:
            if known is not None or np.ndim(self.noise_var_):
                known = noise_variances(known, len(table), self.noise_var_)
            own = self._mixture.interval(table, tail, known)
            middle = own.mean(axis=0)
            own = middle + np.sign(z) * np.hypot(own - middle, beyond)
            ends = own.clip(np.minimum(ends[0], mean), np.maximum(ends[1], mean))
        if self._outside:
            ends = self._outside.possible(ends, table.codes, mean)
        return ends[0], ends[1]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.requires_fit = True, not hasattr(self, "_prior")
        return tags


class GaussianRegressor(Regressor):
    """An estimator whose components are the posteriors of Gaussian processes."""

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: Any = 0
    ) -> np.ndarray:
        """Draw the function f, without noise, jointly at the rows of `X`.

        Parameters
        ----------
        X : array or frame of shape (n_test, d)
        n_samples : int, default=1
        random_state : int, Generator, RandomState or None, default=0

        Returns
        -------
        ndarray of shape (n_test, n_samples)
        """
        if hasattr(self, "_prior") and not hasattr(self, "_mixture"):
            return self._prior(X).sample_y(X, n_samples, random_state)
        table, size = self._read(X), count(n_samples, "n_samples")
        rng, beyond = np.random.default_rng(random_state), self._beyond(table.codes)
        samples = self._mixture.sample(table, size, rng)
        return samples + beyond.T @ rng.normal(size=(len(beyond), size))

    def row_weights(self, X: ArrayLike) -> np.ndarray:
        r"""Return the weight of each training row in the prediction at each new row.

        The weights are :math:`k(x, X) (K + \sigma^2 I)^{-1}`, averaged over any draws,
        so that ``prior_mean_ + weights @ (y - prior_mean_)`` is ``predict(X)``. They
        can be negative, and a row that the fit left out has none. If y has two values,
        `predict` then keeps that sum between them.

        Parameters
        ----------
        X : array or frame of shape (n_test, d)

        Returns
        -------
        ndarray of shape (n_test, n)
        """
        table, n = self._read(X), len(self._kept)
        job = f"The weights of {n:,} rows at {len(table):,}"
        check_memory(3 * n * len(table), job, "Ask for fewer rows at a time.")
        weights = np.zeros((len(table), n))
        weights[:, self._kept] = self._mixture.row_weights(table)
        return weights
