"""Decide what each column holds, and read it as one number a cell."""

import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from leafkernel.checks import finite
from leafkernel.tables.frames import is_frame, read_frame, read_series
from leafkernel.tables.text import present_text, read_text

DAY = 86_400  # seconds
STRAY = 0.1  # a spelling with under this share of the commonest one's rows is a slip


def as_numbers(column: pd.Series) -> tuple[str, np.ndarray]:
    """Return a column's kind, and its values as floats unless they are labels."""
    if isinstance(dtype := column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    name, column = column.name, column.infer_objects() if dtype == "O" else column
    if isinstance(column.dtype, pd.CategoricalDtype | pd.IntervalDtype):
        return "labels", np.empty(0)
    if column.dtype.kind in "OU" and (column := read_text(column, name)) is None:
        return "labels", np.empty(0)
    if (kind := column.dtype.kind) == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
    if kind in "Mm":
        days = column.dt.total_seconds().to_numpy(float) / DAY
        return "dates" if kind == "M" else "durations", days
    if kind == "c":
        raise ValueError(f"Complex data not supported, but column {name!r} is complex.")
    values = column.to_numpy(float, na_value=np.nan)
    if infinite := np.isinf(values).sum():
        raise ValueError(f"Column {name!r} has {infinite} infinite values.")
    return "numbers", values


class Numbers:
    """A column of numbers, or of dates or durations in days. A gap is NaN."""

    def __init__(self, column: pd.Series, kind: str, values: np.ndarray) -> None:
        self.kind, self.empty, self.proof = kind, np.isnan(values).all(), None
        # One date such as 27/01/2024 settles the order of day and month for later rows.
        if kind == "dates" and types.infer_dtype(column) == "string":
            days = pd.to_datetime(values * DAY, unit="s").day
            self.proof = column.iloc[[(days > 12).argmax()]]

    def read(self, column: pd.Series) -> np.ndarray:
        n = len(column)
        if self.empty:  # the fit learned nothing about this column
            return np.full(n, np.nan)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if self.proof is not None and types.infer_dtype(column) == "string":
            column = pd.concat([column, self.proof]).rename(column.name)
        kind, values = as_numbers(column)
        if kind != self.kind and len(text := present_text(column).dropna()):
            odd = text[pd.to_numeric(text, errors="coerce").isna()]
            raise ValueError(
                f"Column {column.name!r} held {self.kind} in the fit, but now holds "
                f"{kind} such as {(odd if len(odd) else text).iloc[0]!r}."
            )
        return values[:n]


class Labels:
    """A column of labels, numbered from 0. A gap is a label, and a new label is -1.

    A spelling that differs only in case joins its label, unless two such spellings are
    common, as with the genotypes AA, Aa and aa.
    """

    def __init__(self, column: pd.Series) -> None:
        counts = _spell(column).value_counts().sort_index()
        self.kind = "ordered" if getattr(column.dtype, "ordered", False) else "labels"
        folded = counts.groupby(counts.index.str.casefold())
        most = folded.transform("max")
        common = counts.index[(counts == most) | (counts > np.maximum(STRAY * most, 1))]
        alone = common[~common.str.casefold().duplicated(keep=False)]
        self.usual = dict(zip(alone.str.casefold(), alone, strict=True))
        order = pd.Series(column.cat.categories if self.kind == "ordered" else [])
        known = pd.concat([_spell(order), counts.index.to_series()])
        self.labels = pd.Index(self._mend(known).unique())

    def _mend(self, text: pd.Series) -> pd.Series:
        return text.map({t: self.usual.get(t.casefold(), t) for t in text.unique()})

    def read(self, column: pd.Series) -> np.ndarray:
        return self.labels.get_indexer(self._mend(_spell(column)))


def _spell(column: pd.Series) -> pd.Series:
    """Return labels as tidy text, so that 1, 1.0 and "1 " agree. A gap is ""."""
    codes, values = pd.factorize(column)
    whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
    text = [" ".join(unicodedata.normalize("NFC", str(v)).split()) for v in whole]
    return pd.Series(np.array([*text, ""], dtype=object)[codes], dtype=object)


@dataclass
class Table:
    """Rows as `columns` reads them, and as they were given if a model needs that."""

    columns: "Columns"
    codes: np.ndarray
    frame: Any = None
    y: Any = None

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Table":
        frame = None if self.frame is None else self.frame.iloc[rows]
        y = None if self.y is None else self.y[rows]
        return Table(self.columns, self.codes[rows], frame, y)

    def borrowing(self, cells: np.ndarray, donor: "Table") -> "Table":
        """Return the rows, with the marked cells taken from `donor`'s row or rows."""
        frame, cells = self.frame, np.broadcast_to(cells, self.codes.shape)
        if frame is not None:
            frame, both = frame.copy(), pd.concat([frame, donor.frame])
            own = np.arange(len(frame))
            for j in np.flatnonzero(cells.any(axis=0)):
                rows = np.where(cells[:, j], len(frame) + own % len(donor), own)
                frame.isetitem(j, both.iloc[rows, j].array)
        return Table(self.columns, np.where(cells, donor.codes, self.codes), frame)


class Columns:
    """The names and kinds of the columns of a fit, by which all later rows are read.

    With `keep_frame`, a model reads the frame itself, so nothing in it is refused.
    """

    def __init__(self, X: Any, keep_frame: bool = False) -> None:
        frame = read_frame(X)
        self.names, self.named, self.keep_frame = list(frame), is_frame(X), keep_frame
        self.readers = [self._reader(column) for _, column in frame.items()]
        self.kinds = np.array([reader.kind for reader in self.readers])
        self.is_label = np.isin(self.kinds, ["labels", "ordered"])

    def _reader(self, column: pd.Series) -> Any:
        try:
            kind, values = as_numbers(column)
        except ValueError:
            if not self.keep_frame:
                raise
            kind = "labels"
        return Labels(column) if kind == "labels" else Numbers(column, kind, values)

    def select(self, X: Any, owner: str = "the fit") -> pd.DataFrame:
        """Return the columns of the fit: by name from a frame, or else by position."""
        frame = read_frame(X)
        if self.named and is_frame(X):
            if absent := [name for name in self.names if name not in frame.columns]:
                raise ValueError(f"X lacks the columns {absent}, which the fit had.")
            return frame[self.names]
        if frame.shape[1] != len(self.names):
            raise ValueError(
                f"X has {frame.shape[1]} features, but {owner} is expecting "
                f"{len(self.names)} features as input."
            )
        return frame.set_axis(self.names, axis=1)

    def read(self, X: Any, owner: str = "the fit") -> Table:
        """Return the rows of X, with codes that share no memory with it."""
        frame = self.select(X, owner)
        codes = np.empty(frame.shape, order="F")
        for j, (_, column) in enumerate(frame.items()):
            codes[:, j] = self.readers[j].read(column)
        return Table(self, codes, frame.copy() if self.keep_frame else None)


def read_target(y: Any, n_rows: int, name: str = "y") -> np.ndarray:
    """Return a copy of y, as one finite number for each row."""
    column = read_series(y, name, n_rows)
    kind, values = as_numbers(column)
    if kind != "numbers":
        raise ValueError(f"{column.name} must hold numbers, but holds {kind}.")
    return finite(values, column.name).copy()


def read_matrix(X: Any, name: str = "X") -> np.ndarray:
    """Return X as finite floats, for a job that has no place for labels or gaps."""
    frame = read_frame(X)
    names = {column: f"Column {column!r} of {name}" for column in frame}
    columns = [read_target(frame[c].rename(None), len(frame), names[c]) for c in frame]
    return np.stack(columns, axis=1)
