"""Turn a table's codes into columns of numbers that any model can use."""

import re
from functools import partial
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder, TargetEncoder, scale

from leafkernel.tables.columns import Table

FEW_LABELS, MAX_INDICATORS, MANY_ROWS = 20, 64, 30  # a label of so many rows is common
MAX_KNOTS = 20_000
N_PARTS = 10  # a row's label is scored on the nine tenths of the rows that exclude it


def without_far_values(X: np.ndarray) -> np.ndarray:
    """Return a copy in which values far from the rest of their column are its median.

    Far is five times the span of the middle 80%, beyond either end of it.
    """
    X = X.copy()
    for column in X.T:
        values = np.unique(column)
        values = values if len(values) > 10 else column
        low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], method="nearest")
        if reach := 5 * (high - low):
            column[(column < low - reach) | (column > high + reach)] = middle
    return X


class LabelEffects(TargetEncoder):
    """Each label's mean of y, leaving out a row's own y and any y that is NaN."""

    def fit_transform(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        used = ~np.isnan(y)
        # Copies of a row have one y, and so fall in one part.
        ranks = np.unique(y.round(9), return_inverse=True)[1]
        parts = np.random.default_rng(0).integers(N_PARTS, size=len(y))[ranks]
        effects = np.zeros(X.shape)
        for own in (used & (parts == part) for part in np.unique(parts[used])):
            if (rest := used & ~own).any():
                effects[own] = self.fit(X[rest], y[rest]).transform(X[own])
        return np.where(used[:, None], effects, self.fit(X[used], y[used]).transform(X))


class Encoder:
    """Fill and flag gaps, and turn labels into indicators or, if many, into effects.

    With `for_trees`, each column's training values are then mapped to whole numbers.
    The map keeps their order and, roughly, their spacing, whatever the units. Only
    very wide gaps shrink, so that an outlier cannot draw most of BART's splits. The
    results are positive, as stochtree needs, and exact in float32, which the other
    libraries use.

    The training rows are kept, encoded, as `X`. Where their y is NaN, it is not seen.
    """

    def __init__(self, table: Table, y: np.ndarray, for_trees: bool = False) -> None:
        codes, is_label = table.codes, table.columns.is_label
        self.gaps, self.seen = np.isnan(codes).any(axis=0), {}
        repeated, common = np.zeros((2, len(is_label)), int)
        for j in np.flatnonzero(is_label):
            labels, counts = np.unique(codes[:, j], return_counts=True)
            repeated[j], common[j] = np.sum(counts > 1), np.sum(counts >= MANY_ROWS)
            if repeated[j]:  # an id, which each row has for itself, says nothing
                self.seen[j] = labels
        if not (repeated + ~is_label).any():
            raise ValueError("No column of X can be used: each label occurs only once.")
        many = repeated > FEW_LABELS
        plain = (table.columns.kinds != "labels") & ~self.gaps
        flags = partial(OneHotEncoder, max_categories=MAX_INDICATORS, drop="if_binary")
        fill = {"add_indicator": True, "keep_empty_features": True}
        parts = [
            ("number", "passthrough", plain),
            ("gap", SimpleImputer(strategy="median", **fill), self.gaps),
            ("effect", LabelEffects(target_type="continuous"), many),
            ("few", flags(min_frequency=2), (repeated > 0) & ~many),
            ("many", flags(min_frequency=MANY_ROWS), many & (common > 0)),
        ]
        self.parts = ColumnTransformer(parts, sparse_threshold=0)
        self.parts.set_output(transform="default")
        if many.any():  # a label is credited only with what the numbers leave of y
            Z, used = scale(np.c_[codes[:, plain], np.ones(len(y))]), ~np.isnan(y)
            y = scale(y - Ridge().fit(Z[used], y[used]).predict(Z))
        X = self.parts.fit_transform(codes, y)
        self.maps = [_positions(column) for column in X.T if for_trees]
        self.X = self._mapped(X)

    def transform(self, table: Table) -> np.ndarray:
        """Return a float array with a row for each row of the table."""
        return self._mapped(self.parts.transform(table.codes))

    def _mapped(self, X: np.ndarray) -> np.ndarray:
        for k, (knots, positions) in enumerate(self.maps):
            X[:, k] = np.interp(X[:, k], knots, positions)
        return X

    def unknown(self, table: Table) -> np.ndarray:
        """Mark the cells with a new label, or a gap in a column that had none."""
        cells = np.isnan(table.codes) & ~self.gaps
        for j, labels in self.seen.items():
            cells[:, j] = ~np.isin(table.codes[:, j], labels)
        return cells

    def sources(self) -> np.ndarray:
        """Return the position in X of the column behind each encoded one."""
        names = self.parts.get_feature_names_out()
        return np.array([re.findall(r"_x(\d+)", name)[0] for name in names], int)


class AsGiven:
    """The encoder of a forest that reads the user's columns by its own steps.

    If it cannot place gaps and new labels, `labels` has those it knows, by column.
    """

    def __init__(self, prepare: Any, table: Table, labels: dict | None = None) -> None:
        self.prepare, self.labels = prepare, labels
        self.X = self.transform(table)

    def transform(self, table: Table) -> Any:
        rows = table.codes if table.frame is None else table.frame
        return self.prepare(rows if table.columns.named else np.asarray(rows))

    def unknown(self, table: Table) -> np.ndarray:
        cells = np.isnan(table.codes) & (self.labels is not None)
        for j, known in (self.labels or {}).items():
            cells[:, j] = ~table.frame.iloc[:, j].isin(known)
        return cells


def _positions(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return some of a column's values, and the whole numbers that stand for them."""
    knots = np.unique(column)
    keep = np.linspace(0, len(knots) - 1, min(len(knots), MAX_KNOTS))
    knots = knots[keep.round().astype(int)]
    gaps = np.diff(knots)
    # The usual gap is about ten steps. An irrational number avoids rounding ties.
    steps = np.round(3 * np.pi * gaps / np.median(gaps if len(gaps) else 1))
    return knots, np.cumsum([1, *np.clip(steps, 1, 80)])
