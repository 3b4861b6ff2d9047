"""Predict each fold's rows from a fit to the other rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from leafkernel.runtime import run_all
from leafkernel.tables import Table
from leafkernel.training import Training


@dataclass
class HeldOut:
    """For each scored row: its position and fold, its y, and `Mixture.moments`.

    `own_std` stays the sd that the model gave each error, if the variances are changed.
    """

    rows: np.ndarray
    fold: np.ndarray
    y: np.ndarray
    mean: np.ndarray
    within: np.ndarray
    between: np.ndarray
    noise: np.ndarray

    def __post_init__(self) -> None:
        self.errors = self.y - self.mean
        self.squared_error = np.square(self.errors).mean()
        self.own_std = np.sqrt(self.within + self.between + self.noise)

    @property
    def var(self) -> np.ndarray:
        """The variance of f."""
        return self.within + self.between


def _score(fit: Callable, table: Table, split: tuple) -> np.ndarray:
    return fit(table[split[0]]).moments(table[split[1]])


def hold_out(fitters: list[Callable], data: Training, side: int = 0) -> HeldOut:
    """Test each split on the `Mixture` that its fitter makes of the training rows."""
    jobs = [partial(_score, fitters[k], data[:], s) for k, s in enumerate(data.splits)]
    tests = [test for _, test in data.splits]
    rows, fold = np.hstack(tests), np.arange(len(tests)).repeat([*map(len, tests)])
    return HeldOut(rows, fold, data.y[rows], *np.hstack(run_all(jobs, "Folds", side)))
