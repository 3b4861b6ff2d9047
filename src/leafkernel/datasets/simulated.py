"""Simulated problems, returned with their true function."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_friedman1

from leafkernel.checks import count

Seed = int | np.random.Generator | None


class Problem(NamedTuple):
    """A regression problem whose true function is known.

    Attributes
    ----------
    X, X_test : ndarray of shape (n, d) and (n_test, d)
        Training and test inputs.
    y, y_test : ndarray of shape (n,) and (n_test,)
        Noisy observations there.
    f, f_test : ndarray of shape (n,) and (n_test,)
        The true function there.
    """

    X: np.ndarray
    y: np.ndarray
    f: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    f_test: np.ndarray


def make_demo1(
    n: int = 100, n_test: int = 99, *, noise_var: float = 0.01, random_state: Seed = 0
) -> Problem:
    r"""Waves that end in a straight line, after Gramacy and Taddy (2010).

    On evenly spaced points of [0, 20],
    :math:`f(x) = \sin(\pi x / 5) + 0.2 \cos(4 \pi x / 5)` up to :math:`x = 9.6`, and
    :math:`f(x) = x / 10 - 1` beyond.

    Parameters
    ----------
    n, n_test : int, default=100 and 99
        Numbers of training and test rows.
    noise_var : float, default=0.01
    random_state : int, Generator or None, default=0

    Returns
    -------
    Problem
        With one column.

    Examples
    --------
    >>> from leafkernel.datasets import make_demo1
    >>> demo = make_demo1()
    >>> demo.X.shape, demo.y_test.shape
    ((100, 1), (99,))
    """
    rng, parts = np.random.default_rng(random_state), []
    for rows in count(n, "n"), count(n_test, "n_test"):
        x = np.linspace(0, 20, rows)
        waves = np.sin(np.pi * x / 5) + 0.2 * np.cos(4 * np.pi * x / 5)
        f = np.where(x <= 9.6, waves, x / 10 - 1)
        parts += [x[:, None], _observe(f, noise_var, rng), f]
    return Problem(*parts)


def make_demo2(
    n: int = 80, n_test: int = 500, *, noise_var: float = 1.0, random_state: Seed = 0
) -> Problem:
    r"""Friedman's (1991) function of 5 columns, among 20 uniform ones.

    :math:`f(x) = 10 \sin(\pi x_1 x_2) + 20 (x_3 - 1/2)^2 + 10 x_4 + 5 x_5`.

    Parameters
    ----------
    n, n_test : int, default=80 and 500
        Numbers of training and test rows.
    noise_var : float, default=1
    random_state : int, Generator or None, default=0

    Returns
    -------
    Problem
        With 20 columns.

    Examples
    --------
    >>> from leafkernel.datasets import make_demo2
    >>> make_demo2(n=50).X.shape
    (50, 20)
    """
    rng, parts = np.random.default_rng(random_state), []
    for rows in count(n, "n"), count(n_test, "n_test"):
        X, f = make_friedman1(rows, 20, random_state=int(rng.integers(2**31)))
        parts += [X, _observe(f, noise_var, rng), f]
    return Problem(*parts)


def published_demos() -> tuple[Problem, Problem]:
    """The very data of stochtree's vignette on shared leaves as a kernel.

    Returns
    -------
    demo1, demo2 : Problem
        The problems of `make_demo1` and `make_demo2`, with the vignette's random
        numbers. Demo 2 has 80 training and 20 test rows.

    Examples
    --------
    >>> from leafkernel.datasets import published_demos
    >>> demo1, demo2 = published_demos()
    >>> demo1.X.shape, demo2.X.shape
    ((100, 1), (80, 20))
    """
    demo1 = make_demo1(random_state=101)
    rng = np.random.default_rng(101)
    # One generator served both demos: skip Demo 1's noise and posterior draws.
    rng.standard_normal(100 + 1000 * 99)
    X, y = make_friedman1(100, 10, noise=1.0, random_state=101)
    f = make_friedman1(100, 10, random_state=101)[1]
    X = np.hstack([X, rng.uniform(size=(100, 10))])
    train = rng.choice(100, 80, replace=False)
    test = np.setdiff1d(np.arange(100), train)
    return demo1, Problem(X[train], y[train], f[train], X[test], y[test], f[test])


def make_damped_sine(
    n: int = 60, n_test: int = 300, *, noise_var: float = 0.01, random_state: Seed = 123
) -> Problem:
    r"""A damped sine wave on evenly spaced points, standardised.

    It is from Schmerler's gp_playground.
    :math:`f(x) = \sin(x) e^{-0.1 x} + 10` is observed with noise on [0, 30]. Inputs
    and outputs, the true function included, are then shifted and scaled so that the
    training X and y have mean 0 and variance 1.

    Parameters
    ----------
    n, n_test : int, default=60 and 300
        Numbers of training and test rows.
    noise_var : float, default=0.01
        Variance of the noise before y is standardised.
    random_state : int, Generator or None, default=123
        The default is gp_playground's seed.

    Returns
    -------
    Problem
        With one column.

    Examples
    --------
    >>> from leafkernel.datasets import make_damped_sine
    >>> wave = make_damped_sine()
    >>> print(wave.X.shape, wave.y.std().round(6))
    (60, 1) 1.0
    """
    x = np.linspace(0, 30, count(n, "n", 2))
    return _standardised(x, 30, n_test, noise_var, np.random.default_rng(random_state))


def make_gapped_sine(
    n: int = 40,
    n_test: int = 300,
    *,
    noise_var: float = 0.075**2,
    random_state: Seed = 123,
) -> Problem:
    """The wave of `make_damped_sine` on random points with a gap, standardised.

    Half of the training inputs are uniform on [0, 12] and half on [20, 32], in
    increasing order. The test inputs are evenly spaced over [0, 32], gap included.

    Parameters
    ----------
    n, n_test : int, default=40 and 300
        Numbers of training and test rows.
    noise_var : float, default=0.075**2
        Variance of the noise before y is standardised.
    random_state : int, Generator or None, default=123
        The default is gp_playground's seed.

    Returns
    -------
    Problem
        With one column.

    Examples
    --------
    >>> from leafkernel.datasets import make_gapped_sine
    >>> wave = make_gapped_sine()
    >>> wave.X.shape, wave.X_test.shape
    ((40, 1), (300, 1))
    """
    rng, half = np.random.default_rng(random_state), count(n, "n", 2) // 2
    x = np.sort(np.r_[rng.uniform(0, 12, half), rng.uniform(20, 32, n - half)])
    return _standardised(x, 32, n_test, noise_var, rng)


def _standardised(
    x: np.ndarray, end: float, n_test: int, noise_var: float, rng: np.random.Generator
) -> Problem:
    x_test = np.linspace(0, end, count(n_test, "n_test"))
    f, f_test = (np.sin(v) * np.exp(-0.1 * v) + 10 for v in (x, x_test))
    y, y_test = _observe(f, noise_var, rng), _observe(f_test, noise_var, rng)
    X, X_test = ((v[:, None] - x.mean()) / x.std() for v in (x, x_test))
    y, f, y_test, f_test = [(v - y.mean()) / y.std() for v in (y, f, y_test, f_test)]
    return Problem(X, y, f, X_test, y_test, f_test)


def _observe(f: np.ndarray, noise_var: float, rng: np.random.Generator) -> np.ndarray:
    if not 0 <= noise_var < np.inf:
        raise ValueError(f"noise_var must be zero or positive, but got {noise_var}.")
    return f + rng.normal(0, np.sqrt(noise_var), len(f))
