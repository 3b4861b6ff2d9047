"""Checks of arguments, with errors that name the argument."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def check_shape(values: Any, name: str, *shapes: tuple) -> None:
    """Require one of the shapes. In ``("n", 3)``, the letter is any length but 0."""
    found = np.shape(values)
    for shape in (shape for shape in shapes if len(shape) == len(found)):
        if all(a == b or b and a == str(a) for a, b in zip(shape, found, strict=True)):
            return
    wanted = " or ".join(map(str, shapes)).replace("'", "")
    fault = "is empty" if 0 in found else f"has shape {found}"
    raise ValueError(f"{name} {fault}, but must have shape {wanted}.")


def finite(values: ArrayLike, name: str, *shapes: tuple) -> np.ndarray:
    """Return ``values`` as finite floats, with one of the shapes if any are given."""
    if np.iscomplexobj(values):
        raise ValueError(f"Complex data not supported: {name} must be real.")
    try:
        array: np.ndarray = np.ma.asarray(values, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from error
    check_shape(array, name, *shapes or [array.shape])
    if bad := array.size - np.count_nonzero(np.isfinite(array)):
        raise ValueError(f"{name} has {bad} missing (NaN) or infinite values.")
    return array


def noise_variances(noise_var: Any, n_rows: int, usual: Any = None) -> np.ndarray:
    """Return a non-negative noise variance for each row: as given, or the `usual`."""
    if noise_var is None and np.ndim(usual):
        raise ValueError("Each row has its own noise, so pass the new rows' noise_var.")
    noise = usual if noise_var is None else noise_var
    if ((noise := finite(noise, "noise_var", (), (n_rows,))) < 0).any():
        raise ValueError(f"noise_var cannot be negative, but got {noise.min():g}.")
    return np.broadcast_to(noise, n_rows)


def positive(values: ArrayLike, name: str, *shapes: tuple) -> np.ndarray:
    """Return positive floats with one of the shapes."""
    if (array := finite(values, name, *shapes)).min() <= 0:
        raise ValueError(f"{name} must be positive, not logs, but got {array}.")
    return array


def bounds(values: ArrayLike, name: str, *shapes: tuple) -> np.ndarray:
    """Return a positive pair in order, or rows of such pairs with one of the shapes."""
    if (np.diff(pairs := positive(values, name, (2,), *shapes)) < 0).any():
        raise ValueError(f"{name} must be (lower, upper), but got {pairs.tolist()}.")
    return pairs


def choice(value: object, name: str, options: Iterable) -> Any:
    """Return ``value`` if it is one of the options, or raise."""
    if value not in (known := [*options]):
        raise ValueError(f"{name} must be one of {known}, but got {value!r}.")
    return value


def count(value: object, name: str, minimum: int = 1) -> int:
    """Return ``value`` as an integer of at least ``minimum``, or raise."""
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise ValueError(f"{name} must be an integer >= {minimum}, but got {value!r}.")
    return int(value)


def tail_probability(level: float) -> float:
    """Return the probability left on each side of a central interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, like 0.95, but got {level}.")
    return (1 - level) / 2
