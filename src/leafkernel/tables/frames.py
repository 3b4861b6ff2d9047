"""Take any kind of frame, array or series as pandas, with its rows lined up."""

from itertools import combinations
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

is_frame = nw.dependencies.is_into_dataframe  # as from pandas or polars


def _unmasked(values: Any) -> Any:
    return np.ma.filled(values.astype(float), np.nan) if np.ma.isMA(values) else values


def read_frame(X: Any) -> pd.DataFrame:
    """Return X as a pandas frame, with no copy if it can. A masked entry is a gap."""
    if not is_frame(X):
        X = check_array(_unmasked(X), dtype=None, ensure_all_finite=False)
        if X.dtype == "O" and str not in map(type, X.flat):
            X = np.where(pd.isna(X), np.nan, X).astype(float)
        return pd.DataFrame(X, copy=False)
    if not isinstance(X, pd.DataFrame):
        X = nw.from_native(X)
        labels = [c for c in X.columns if X[c].dtype in (nw.Categorical, nw.Enum)]
        X = pd.DataFrame({name: X[name].to_numpy() for name in X.columns})
        X = X.astype(dict.fromkeys(labels, "category"))
    if X.empty:
        raise ValueError(f"X is empty: its shape is {X.shape}.")
    if len(twice := X.columns[X.columns.duplicated()]):
        raise ValueError(f"X has more than one column named {twice[0]!r}.")
    return X


def check_order(**named: Any) -> None:
    """Refuse frames and series that have the same index in different orders.

    Rows are matched by position, and the index shows that this would be wrong.
    """
    found = {k: v.index for k, v in named.items() if hasattr(v, "iloc")}
    for (first, a), (other, b) in combinations(found.items(), 2):
        if len(a) == len(b) and not a.equals(b) and set(a) == set(b):
            raise ValueError(
                f"{first} and {other} have the same index in different orders. "
                f"Pass {other}.loc[{first}.index] to match rows by label, or "
                f"{other}.to_numpy() to match them by position."
            )


def read_series(values: Any, name: str, n_rows: int) -> pd.Series:
    """Return one value for each row of X, with none missing."""
    if values is None:
        raise ValueError(f"{name} should be a 1d array, but is None.")
    if not isinstance(values, pd.Series):
        values = pd.Series(column_or_1d(_unmasked(values), warn=True))
    name = name if values.name in (None, name) else f"{name} ({values.name!r})"
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(values)} values.")
    if missing := values.isna().sum():
        raise ValueError(f"{name} has {missing} missing (NaN) of {n_rows} values.")
    return values.rename(name)
