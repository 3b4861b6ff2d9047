"""Simulated observational studies, returned with their true effect."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.datasets import make_friedman1

from leafkernel.checks import choice, count
from leafkernel.datasets.simulated import Seed


class Study(NamedTuple):
    """An observational study whose true effect is known.

    Attributes
    ----------
    X : ndarray or DataFrame of shape (n, d)
    treated : boolean ndarray of shape (n,)
    y : ndarray of shape (n,)
    f : ndarray of shape (n,)
        The outcome without treatment and without noise.
    att : float
        The average effect on the treated, in the population that the rows come from.
    """

    X: Any
    treated: np.ndarray
    y: np.ndarray
    f: np.ndarray
    att: float


class _Rows(NamedTuple):
    X: Any
    log_odds: Any
    f: np.ndarray
    effect: Any = 1.0
    noise_std: Any = 1.0


def _linear(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    return _Rows(X, X[:, :3] @ [0.8, -0.5, 0.5] - 0.5, X[:, :4] @ [2.0, -1, 1, 1])


def _smooth(rng: np.random.Generator, n: int, d: int = 5) -> _Rows:
    X = rng.uniform(-2, 2, (n, d))
    bends = X[:, 0] ** 2 + np.sin(2 * X[:, 1])
    return _Rows(X, 0.8 * bends - 1.6, 2 * bends + X[:, 2])


def _interaction(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    return _Rows(X, X[:, 0] * X[:, 1] - 0.5, 2 * X[:, 0] * X[:, 1])


def _stepped(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    steps = 1.0 * (np.abs(X[:, 0]) > 1) + ((X[:, 1] > 0) & (X[:, 2] > 0))
    return _Rows(X, 1.5 * steps - 1.4, 4 * steps + 2 * (X[:, 3] > 0.5))


def _table(rng: np.random.Generator, n: int) -> _Rows:
    age, income = rng.integers(18, 71, n), rng.lognormal(10, 0.6, n)
    region, owner = rng.integers(4, size=n), rng.random(n) < 0.4
    names = np.array(["north", "east", "south", "west"])[region]
    X = pd.DataFrame({"age": age, "income": income, "region": names, "owner": owner})
    need = ((age - 44) / 15) ** 2 + (region % 2 == owner) - np.log(income) + 10
    return _Rows(X, 0.7 * need - 1.8, 30_000 - 4000 * need, 1500.0, 2000.0)


def _distorted(rng: np.random.Generator, n: int) -> _Rows:
    U = rng.normal(size=(n, 10))
    a, b, c, d = U.T[:4]
    seen = [np.exp(a / 2), b / (1 + np.exp(a)), (a * c / 25 + 0.6) ** 3]
    X = np.column_stack([*seen, (b + d + 20) ** 2, U[:, 4:]])
    g = 27.4 * a + 13.7 * (b + c + d)
    return _Rows(X, -a - 0.1 * d, 200 - 0.5 * g, 10 + 1.5 * g)


def _chequered(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    sign = np.sign(X[:, 0] * X[:, 1])
    return _Rows(X, 1.2 * sign - 0.5, 2 * sign + X[:, 2], noise_std=0.5)


def _tails(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    square, product = X[:, 0] ** 2, X[:, 1] * X[:, 2]
    return _Rows(X, square + product - 1.5, 3 * square + 2 * product)


def _friedman(rng: np.random.Generator, n: int) -> _Rows:
    X, f = make_friedman1(n, 10, random_state=int(rng.integers(2**31)))
    return _Rows(X, 0.4 * (f - 10 * X[:, 3] - 5 * X[:, 4]) - 3.3, f)


def _rare(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 5))
    bump = np.exp(-(X[:, :2] ** 2).sum(axis=1))
    return _Rows(X, 3 * bump - 3.7, 8 * bump + np.abs(X[:, 2]))


def _faint(rng: np.random.Generator, n: int) -> _Rows:
    X = rng.normal(size=(n, 4))
    bends = np.abs(X[:, 0]) + np.sin(2 * X[:, 1])
    f = np.exp(bends / 2)
    return _Rows(X, bends - 1.4, f, noise_std=1.3 * f)


def _varied(part: str, rule: Callable[[_Rows], Any]) -> Callable[..., _Rows]:
    """Return the smooth design, with one part replaced by a function of its rows."""
    return lambda rng, n: (rows := _smooth(rng, n))._replace(**{part: rule(rows)})


DESIGNS: dict[str, Callable[..., _Rows]] = {
    "smooth": _smooth,
    "interaction": _interaction,
    "stepped": _stepped,
    "heterogeneous": _varied("effect", lambda r: r.X[:, 0] ** 2 + r.X[:, 3]),
    "heteroscedastic": _varied("noise_std", lambda r: 0.2 + 0.6 * r.X[:, 0] ** 2),
    "irrelevant": lambda rng, n: _smooth(rng, n, d=30),
    "table": _table,
    "distorted": _distorted,
    "chequered": _chequered,
    "tails": _tails,
    "friedman": _friedman,
    "rare": _rare,
    "faint": _faint,
    "linear": _linear,
    "randomised": _varied("log_odds", lambda r: -0.5),
    "hidden": _varied("X", lambda r: r.X[:, 1:]),
    "no overlap": _varied(
        "log_odds", lambda r: np.where(r.X[:, 0] > 1, np.inf, r.log_odds)
    ),
}


@cache
def _population_att(design: str) -> float:
    rows = DESIGNS[design](np.random.default_rng(0), 500_000)
    return float(np.average(rows.effect, weights=expit(rows.log_odds)))


def make_confounded(
    design: str = "smooth", n: int = 1000, *, random_state: Seed = 0
) -> Study:
    r"""Simulate a study in which the covariates affect both treatment and outcome.

    Each row is treated with a probability that depends on its covariates, and then
    :math:`y = f(x) + z \, \tau(x) + \varepsilon`. Unless the list says otherwise,
    there are five columns, the effect is 1, the noise has variance 1, and the log odds
    of treatment rise with the terms of f that are named.

    Parameters
    ----------
    design : str, default="smooth"
        - "smooth": :math:`2 x_1^2 + 2 \sin 2 x_2`, on uniform columns.
        - "interaction": :math:`2 x_1 x_2` and nothing else, on normal columns.
        - "stepped": jumps of 4 where :math:`|x_1| > 1`, and where :math:`x_2` and
          :math:`x_3` are both positive.
        - "heterogeneous": "smooth", with the effect :math:`x_1^2 + x_4`.
        - "heteroscedastic": "smooth", with more noise where treatment is likely.
        - "irrelevant": "smooth", among 30 columns.
        - "table": a frame of ages, incomes, regions and a flag, with y in dollars.
        - "distorted": ten columns, four of them distorted, and effects that vary
          widely. It is the main simulation in the code of Shen and others (2025).
        - "chequered": twice the sign of :math:`x_1 x_2`, with noise variance 1/4.
        - "tails": :math:`3 x_1^2 + 2 x_2 x_3`, on normal columns whose tails hold
          hardly any controls.
        - "friedman": the curved terms of Friedman's function, among ten columns.
        - "rare": a bump, with about one row in ten treated.
        - "faint": a curved f of four columns, under noise with about eight times
          its variance.
        - "linear": f and the log odds are linear.
        - "randomised": "smooth", with treatment by lot.
        - "hidden": "smooth", with :math:`x_1` left out of X. No method can succeed.
        - "no overlap": "smooth", with every row treated where :math:`x_1 > 1`.
    n : int, default=1000
    random_state : int, Generator or None, default=0

    Returns
    -------
    Study
        Where effects vary, its `att` is an average over 500,000 simulated rows.

    Examples
    --------
    >>> from leafkernel.datasets import make_confounded
    >>> study = make_confounded("stepped", n=200)
    >>> study.X.shape, study.att
    ((200, 5), 1.0)
    """
    rng = np.random.default_rng(random_state)
    rows = DESIGNS[choice(design, "design", DESIGNS)](rng, count(n, "n"))
    treated = rng.random(n) < expit(rows.log_odds)
    y = rows.f + treated * rows.effect + rows.noise_std * rng.normal(size=n)
    att = _population_att(design) if np.ndim(rows.effect) else rows.effect
    return Study(rows.X, treated, y, rows.f, att)
