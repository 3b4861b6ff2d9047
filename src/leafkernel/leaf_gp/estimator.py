"""The scikit-learn estimator."""

from dataclasses import dataclass
from functools import singledispatch
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from leafkernel.base import GaussianRegressor, Regressor
from leafkernel.intervals import Mixture
from leafkernel.leaf_gp.bart import BART, fit_bart
from leafkernel.leaf_gp.forests import fit_forest, reads_frame
from leafkernel.leaf_gp.own_bart import OwnBart
from leafkernel.tables import is_frame
from leafkernel.training import Training

# Each source of draws is fitted by a function with the same arguments and results.
fit_source: Any = singledispatch(fit_forest)
fit_source.register(BART, fit_bart)
fit_source.register(OwnBart, OwnBart.fit)


@dataclass(repr=False, eq=False, kw_only=True)
class ForestSettings(Regressor):
    """The settings of an estimator with a `forest`, which is None for ``BART()``."""

    calibrate: bool = True
    cv: Any = 5
    n_jobs: int | None = None
    progress: bool = True
    random_state: Any = 0

    def _training(self, X: Any, y: Any, groups: Any) -> Training:
        return Training(X, y, groups, self.cv, reads_frame(vars(self)["forest"]))

    def set_params(self, **params: Any) -> Self:
        """Set parameters. A name such as ``forest__n_trees`` reaches BART too."""
        nested = any(name.startswith("forest__") for name in params)
        if nested and (vars(self) | params)["forest"] is None:
            params["forest"] = BART()
        return super().set_params(**params)


@dataclass(repr=False, eq=False)
class LeafGPRegressor(ForestSettings, GaussianRegressor):
    r"""A Gaussian process on the kernel that a forest's shared leaves define.

    Given a forest with leaf matrix :math:`W`, the model is

    .. math::

        f \sim N(\mu, \, c \, W W^\top), \qquad y = f + N(0, \sigma^2 I),

    where :math:`\mu` is the mean of y. BART supplies many draws of :math:`W`,
    :math:`c` and :math:`\sigma^2`, and the posterior is the equal mixture of their
    exact GP posteriors. Any other forest supplies one :math:`W`, and the variances
    are chosen on out-of-fold predictions.

    Parameters
    ----------
    forest : BART, tree regressor, Pipeline or FrozenEstimator, optional
        ``BART()`` by default; pass one to change its settings. A scikit-learn,
        XGBoost or LightGBM regressor is cloned, and fitted to the encoded columns. A
        `Pipeline` that ends in one sees X as you give it. Wrap a fitted forest or
        pipeline in `FrozenEstimator` to use those very trees.
    calibrate : bool, default=True
        Take the intervals from errors on held-out rows, widen all error bars outside
        the range of the data, and leave out a row whose y is wild. False gives the
        model's own posterior.
    cv : int or splitter, default=5
        How rows are held out. An integer deals the rows, or the `groups` of `fit`, into
        that many folds. For rows in order of time, pass ``TimeSeriesSplit()``. Copies
        of a row stay together, and no more folds are run once 2,000 rows are scored,
        from at least 200 groups.
    n_jobs : int, optional
        Workers for chains, folds and draws. The result does not depend on it.
    progress : bool, default=True
        Show a progress bar on a step that has run for five seconds.
    random_state : int, Generator or None, default=0
        Seeds the chains, and a forest that has no seed of its own.

    Attributes
    ----------
    prior_mean_ : float
    signal_var_, noise_var_ : float
        :math:`mc` and :math:`\sigma^2`, averaged over draws, in squared units of y.
        With `calibrate`, any held-out error beyond what BART expects is shared equally
        between `noise_var_` and the variance of f.
    noise_trace_ : DataFrame or None
        BART's own :math:`\sigma^2` at every `thin`-th MCMC step, with a column for each
        chain. The last `n_draws` rows are the kept draws, and up to 100 before them are
        burn-in. If it has not levelled off, the draws are not from BART's posterior.
        It is None for other forests, and after `from_bart`.
    n_draws_ : int
    held_out_ : DataFrame or None
        For each training row, with X's index: its ``y``; its ``prediction`` from the
        other folds; the ``lower`` and ``upper`` ends of its 95% interval; the least
        ``level`` whose interval holds y; and ``own_std``, the sd that the model itself
        gave that error. A row that was never held out has NaN. It is None without
        `calibrate`, or with fewer than ten rows.
    forest_ : fitted model
        A pipeline or a frozen forest is given as it is. Any other is the last step of
        a `Pipeline` that first encodes X. For BART that step is the list of draws.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Set when X is a frame with text names.

    Notes
    -----
    `noise_var_` is variation that this fit could not explain, and may be far from the
    true noise: a pattern that the trees miss counts as noise, and noise that they
    memorise does not. Held-out rows test only its sum with the variance of f, so the
    band for f is right only as far as the model is. Look at `noise_trace_` before
    quoting either.

    With a forest other than BART, held-out errors cannot separate noise from error in
    f. Half of their variance is given to each, so `noise_var_` and the std of f are
    rough guides.

    With more than 4,000 rows and more leaves than 10,000 or than rows, the solve is
    iterative. The mean is still exact, and each std is estimated to about 12%. A fit
    that would need more than 4 GB is refused before any tree is grown.

    Examples
    --------
    >>> from leafkernel import LeafGPRegressor
    >>> from leafkernel.datasets import make_demo1
    >>> data = make_demo1()
    >>> model = LeafGPRegressor(progress=False).fit(data.X, data.y)
    >>> lower, upper = model.predict_interval(data.X_test)
    >>> bool(((lower < data.y_test) & (data.y_test < upper)).mean() > 0.85)
    True
    """

    forest: Any = None

    def _fit_model(self, data: Training, hold: bool) -> Mixture:
        data.require_variation()
        source = BART() if self.forest is None else self.forest
        rng = np.random.default_rng(self.random_state)
        mixture = fit_source(source, data, hold, rng)
        draws = mixture.components
        self.prior_mean_, self.n_draws_ = float(draws[0].centre), len(draws)
        signal_vars = [draw.leaf_var * draw.leaves.n_trees for draw in draws]
        self.signal_var_ = float(np.mean(signal_vars))
        self.noise_var_ = float(np.mean([draw.noise_var for draw in draws]))
        self.noise_trace_ = mixture.noise_trace
        return mixture

    def _encode(self, X: Any) -> Any:
        return self._mixture.encode(self._read(X))

    @property
    def forest_(self) -> Any:
        self._require_fit()
        draws = self._mixture.components
        forest = draws[0].forest
        if reads_frame(forest):
            return forest.estimator if isinstance(forest, FrozenEstimator) else forest
        last = [draw.leaves for draw in draws] if forest is None else forest
        encode = FunctionTransformer(self._encode)
        return Pipeline([("encode", encode), ("forest", last)])

    @classmethod
    def from_bart(
        cls,
        fitted_bart: Any,
        X: ArrayLike,
        y: ArrayLike,
        n_draws: int = 20,
        *,
        draws: ArrayLike | None = None,
        calibrate: bool = True,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> Self:
        """Build the mixture from the draws of your own `BARTModel`.

        Parameters
        ----------
        fitted_bart : BARTModel
            Plain Gaussian BART. A probit outcome, leaf regression, a variance forest
            and random effects are refused. stochtree keeps no record of observation
            weights, so they cannot be refused: the GP uses that model's trees, but
            weights every row equally and is not that model's posterior.
        X : array or DataFrame of shape (n, d)
        y : array of shape (n,)
            The data to condition on, in the form and column order of the fit. They
            are usually the training data, but more rows may be used.
        n_draws : int, default=20
            The most draws to use. They are evenly spaced, and end with the last.
        draws : sequence of int, optional
            The draws to use instead.
        calibrate : bool, default=True
            If there are rows that did not grow the trees, use them to measure the error
            that those trees leave, and to calibrate as `fit` does. With only the
            model's own rows, or with False, the result is the plain mixture.
        n_jobs, progress
            As for the class.

        Returns
        -------
        LeafGPRegressor
            Fitted, and independent of `fitted_bart`.
        """
        source = OwnBart(fitted_bart, n_draws, draws)
        model = cls(source, calibrate=calibrate, n_jobs=n_jobs, progress=progress)
        data = Training(X, y, keep_frame=is_frame(X))
        return model._fit(data, calibrate).set_params(forest=None)
