"""Read a CSV or Excel table as people save it."""

import csv
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from leafkernel.checks import choice
from leafkernel.tables.frames import read_frame
from leafkernel.tables.text import holds_codes, present_text, read_numbers, read_text

HEADER_WITHIN = 50  # rows
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # those that Excel writes


def read_table(
    path: str | Path,
    target: str,
    *,
    labels: Iterable[str] = (),
    decimal: str | None = None,
    encoding: str | None = None,
    allow_missing_target: bool = False,
) -> tuple[pd.DataFrame, pd.Series]:
    r"""Read a table, and split it into covariates and a target.

    The header is the row that names `target`, so a title above it is skipped. Empty
    rows and columns, closing notes and rows of totals are dropped, the last with a
    warning. Column names are stripped and put in lower case.

    Parameters
    ----------
    path : str or Path
        An ``.xlsx`` workbook, of which the sheet that names `target` is read, or a
        text file separated by commas, semicolons, tabs or bars.
    target : str
        The column to predict. Case and padding do not matter.
    labels : list of str, optional
        Columns to keep as categories, as typed, even if they look like numbers.
    decimal : {".", ","}, optional
        The decimal mark. By default the file's own numbers decide, and a file in
        which they could be read either way is refused.
    encoding : str, optional
        Of a text file that is in none of UTF-8, UTF-16 and Windows-1252.
    allow_missing_target : bool, default=False
        Keep rows with no target, as NaN, instead of refusing them.

    Returns
    -------
    X : DataFrame of shape (n, d)
        Numbers and unambiguous dates are converted, codes such as ``054`` become
        categories, and the rest is left as text.
    y : Series of shape (n,)

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from leafkernel.datasets import read_table
    >>> with TemporaryDirectory() as folder:
    ...     path = Path(folder, "shops.csv")
    ...     _ = path.write_text("Shop;Rent\n054;1.200,50\n120;950\nSource: a survey")
    ...     X, y = read_table(path, "rent")
    >>> X["shop"].tolist(), y.tolist()
    (['054', '120'], [1200.5, 950.0])
    """
    choice(decimal, "decimal", [".", ",", None])
    target = _name(target)
    cells, separator = find_cells(Path(path).expanduser(), target, encoding)
    table = _tidy(cells)
    if absent := (kept := {*map(_name, labels)}) - set(table):
        raise ValueError(f"labels names {absent}, but the columns are {[*table]}.")
    numbers = _numbers(table.drop(columns=kept), decimal, separator)
    table = _drop_totals(table, numbers)
    for name, column in table.items():
        text = present_text(column).dropna()
        if name in kept or (name != target and holds_codes(text)):
            table[name] = column.astype("category")
        elif (unread := text[numbers[name].isna()]).empty:
            table[name] = numbers[name]
        else:
            with suppress(ValueError):  # estimators refuse it, unless marked as labels
                table[name] = column if (v := read_text(column, name)) is None else v
            if name == target and table[name].dtype != float:
                raise ValueError(f"The target holds {unread.iloc[0]!r}, not a number.")
    # Up to here, each row has kept its place in the file as its index.
    X = table.infer_objects().reset_index(drop=True)
    if (gaps := X[target].isna().sum()) and not allow_missing_target:
        raise ValueError(
            f"The target {target!r} is missing in {gaps} of {len(X)} rows. "
            "Remove those rows, or pass allow_missing_target=True."
        )
    return X.drop(columns=target), X[target].astype(float)


def find_cells(path: Path, target: str, encoding: str | None) -> tuple:
    """Return the cells as typed, from the header down, and a text file's separator.

    The index is each row's line in the file, or its row in the sheet, counted from 0.
    """
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _sheet_cells(path, target), None
    # Its own ranking may take a short UTF-8 file for Windows-1252.
    found = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=100)
    fits = [name for match in found for name in match.could_be_from_charset]
    text = path.read_text(encoding or min(fits, key=ENCODINGS.index, default="utf-8"))
    lines = [line + "\n" for line in text.lstrip("\ufeff").split("\n")]
    tops = {
        (s, i): next(csv.reader(lines[i : i + 5], delimiter=s, skipinitialspace=True))
        for s in ",;\t|"
        for i in range(min(len(lines), HEADER_WITHIN))
    }
    separator, start = header = _find_header(tops, target)
    rows, line = {}, start
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):  # a cell of over 128 kB, which is reported below
        for row in reader:
            span = lines[line : start + reader.line_num]
            full = all(v.count(separator) == len(tops[header]) - 1 for v in span)
            if len(span) > 1 and (full or "".join(span).count('"') % 2):
                break
            rows[line], line = dict(enumerate(row)), line + len(span)
    if line < len(lines):
        raise ValueError(f"An unclosed quote on line {line + 1} swallows other rows.")
    return pd.DataFrame([*rows.values()], [*rows], dtype=object), separator


def _name(cell: object) -> str:
    return "" if pd.isna(cell) else " ".join(str(cell).split()).lower()


def _find_header(rows: dict, target: str) -> tuple:
    """Return the key of the fullest row that names the target."""
    names = {key: [n for n in map(_name, row) if n] for key, row in rows.items()}
    sizes = {key: len(row) for key, row in names.items() if target in row}
    if (most := max(sizes.values(), default=0)) < 2:
        row = max(names.values(), key=len, default=[])[:30]
        raise ValueError(f"Found no header with {target!r}. The fullest row is {row}.")
    # A header may lack one name, that of the row labels, so a near tie goes to the top.
    return next(key for key in sizes if sizes[key] >= most - (most > 3))


def _sheet_cells(path: Path, target: str) -> pd.DataFrame:
    sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False)
    # A sheet of notes may name the target too, but has no numbers below the name.
    below = {k: v[v.map(_name).eq(target).cummax()].stack() for k, v in sheets.items()}
    tables = [k for k in sheets if any(map(pd.api.types.is_number, below[k].dropna()))]
    if len(tables) > 1:
        raise ValueError(f"The sheets {tables} each have {target!r}. Save one alone.")
    tops = pd.concat({k: sheets[k][:HEADER_WITHIN] for k in tables or sheets})
    sheet, start = _find_header(dict(tops.iterrows()), target)
    return sheets[sheet][start:]


def _tidy(cells: pd.DataFrame) -> pd.DataFrame:
    """Name the columns from the first row, and drop what is empty or a closing note."""
    cells = cells.map(lambda v: (v.strip() or None) if isinstance(v, str) else v)
    cells = cells.dropna(how="all").dropna(how="all", axis=1).astype(object)
    # A note says what it is, or is alone in its row and wordier than the entries above.
    first, alone = cells.iloc[:, 0].map(_name), cells.count(axis=1) == 1
    words = first.str.count("[ :]")
    wordy = first.str.contains(": ") | (words > max(words[~alone][1:], default=0))
    note = first.str.match("(source|note)s?:") | (alone & wordy)
    cells = cells.loc[: (~note)[::-1].idxmax()].dropna(how="all", axis=1)
    table = cells.iloc[1:].set_axis([*map(_name, cells.iloc[0])], axis=1)
    if table.empty:
        raise ValueError("The table has a header but no rows.")
    if table.columns[0] == "" and table.iloc[:, 0].is_unique:
        table = table.iloc[:, 1:]  # the row labels that pandas and R write
    if "" in table:
        line = table[[""]].first_valid_index() + 1
        raise ValueError(f"A value on line {line} has no name above it, or no quotes.")
    return read_frame(table)


def _numbers(table: pd.DataFrame, decimal: str | None, separator: str) -> pd.DataFrame:
    """Return each cell as a number or NaN. The clear ones settle how to read 1,234."""
    point, comma = (table.apply(read_numbers, mark=mark) for mark in ".,")
    numeric = 2 * point.fillna(comma).count() > table.apply(present_text).count()
    only = {".": point.count() > comma.count(), ",": comma.count() > point.count()}
    shown = [mark for mark in only if any(only[mark] & numeric)]
    usual = "," if separator == ";" else "."
    mark = decimal or [*shown, usual][0]
    # Only with custom's support is 1,234 thousands, or a decimal beside 950.
    unclear = table[((point - comma).abs() > 0) & numeric]
    for name, cells in unclear.dropna(how="all", axis=1).items():
        cell = cells.dropna().iloc[0]
        mixed = not shown and separator != "," and any(point[name] == comma[name])
        doubt = mixed or len(shown) == 2 or mark not in cell
        if doubt and not decimal and shown != [usual]:
            raise ValueError(
                f"Column {name!r} holds {cell!r}, which could have decimals or "
                "thousands. Pass decimal='.' or decimal=','."
            )
    return point.fillna(comma) if mark == "." else comma.fillna(point)


def _drop_totals(table: pd.DataFrame, numbers: pd.DataFrame) -> pd.DataFrame:
    """Drop any row at either end that is the sum or mean of others in most columns."""
    for row in dict.fromkeys([*table.index[-3:], table.index[0]]):
        values, rest = numbers.loc[row].dropna(), table.drop(row)
        rows = numbers.loc[table.index, values.index]
        rows = rows.loc[: row if row > table.index[0] else None]
        # Leave room for rounding, but so little that chance seldom fills it.
        room = min(0.05, 1e-3 ** (1 / max(len(values), 1)))
        miss = pd.DataFrame([rows.drop(row).sum(), rows.drop(row).mean()]) - values
        agree = miss.abs().min() < room * (rows - rows.mean()).abs().mean()
        shared = rest.eq(table.loc[row]).drop(columns=values.index).any(axis=None)
        # Totals may include a ratio, but then a label or a gap must set them apart.
        most = agree.mean() > 0.5 and (agree.all() or len(values) < table.shape[1])
        if len(rows) > 3 and most and not shared:
            warnings.warn(f"Line {row + 1} holds totals, and is dropped.", stacklevel=3)
            table = rest
    return table
