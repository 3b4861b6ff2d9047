"""From `cv`, groups and repeated rows to a list of splits."""

from collections.abc import Iterator
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, check_cv

from leafkernel.checks import count

MAX_FOLDS = 10_000
ENOUGH_ROWS, ENOUGH_GROUPS = 2_000, 200  # once these are scored, no more folds are run
MAX_TRAIN, MAX_TEST = 200_000, 10_000  # a larger fold is thinned
Split = tuple[np.ndarray, np.ndarray]


def read_splits(cv: Any, X: np.ndarray, y: np.ndarray, groups: Any) -> list[Split]:
    """Return the splits that scikit-learn would make of `cv`, checked."""
    if groups is not None and isinstance(cv, Integral):
        cv = GroupKFold(cv)
    rows = np.arange(len(y))
    splits = islice(check_cv(cv).split(X, y, groups), MAX_FOLDS + 1)
    try:
        folds = [(rows[train], rows[test]) for train, test in splits]
    except IndexError as cause:
        raise ValueError(f"cv gave rows outside the {len(y)} of X: {cause}") from cause
    if not 0 < len(folds) <= MAX_FOLDS:
        raise ValueError(
            f"cv must give from 1 to {MAX_FOLDS:,} folds, but gave "
            f"{'more' if folds else 'none. A generator can be used only once'}."
        )
    if not all(len(train) and len(test) for train, test in folds):
        raise ValueError("cv gave a fold with no training rows or no test rows.")
    return folds


def number_copies(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Number the rows in order of y, with one number for all exact copies of a row.

    Where X and y both take few values, equal rows are coincidences and not copies.
    """
    mixed, rng = np.zeros(len(y)), np.random.default_rng(0)
    for column in X.T:
        column = np.nan_to_num(column - np.fmin.reduce(column), nan=-1.0)
        mixed += rng.random() * column / (column.max() or 1)
    rows, numbers = np.unique(y + 1j * mixed, return_inverse=True)
    few_x = len(np.unique(rows.imag)) < 0.9 * len(rows) or 5 * len(rows) <= len(y)
    few_y = len(np.unique(rows.real)) <= max(len(rows) / 3, 10)
    return numbers.argsort(kind="stable").argsort() if few_x and few_y else numbers


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.sort(np.random.default_rng(0).permutation(len(rows))[:most])]


def held_out_splits(
    cv: Any, X: np.ndarray, y: np.ndarray, groups: Any, copies: np.ndarray
) -> Iterator[Split]:
    """Yield splits in which no training row is a copy of a test row.

    For an integer, whole groups, or else rows in order of y, are dealt to the folds
    like cards. So the folds are alike, and do not depend on the order of the rows.
    """
    units = copies if groups is None else groups
    if isinstance(cv, Integral):
        if units.max() == 0:
            raise ValueError("All rows are in one group, so none can be held out.")
        fold = units % count(cv, "cv", 2)
        cv = [(fold != k, fold == k) for k in np.unique(fold)]
    scored = np.zeros(len(y), bool)
    # The last split of a time series is the most like the fit to all rows.
    for train, test in reversed(read_splits(cv, X, y, groups)):
        if scored.sum() < ENOUGH_ROWS or len(np.unique(units[scored])) < ENOUGH_GROUPS:
            test = _thinned(test, MAX_TEST)
            train = train[~np.isin(copies[train], copies[test])]
            scored[test] = True
            yield _thinned(train, MAX_TRAIN), test
