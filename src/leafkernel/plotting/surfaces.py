"""The map of a tuning criterion over length scale and noise variance."""

from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from leafkernel.checks import choice, count, finite, positive
from leafkernel.plotting.style import BLACK, literal

# Each contour encloses this share of the grid, so they crowd around the best cell.
_SHARES = [0.005, 0.015, 0.04, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8]


def plot_surface(
    length_scales: ArrayLike,
    noise_vars: ArrayLike,
    values: ArrayLike,
    *,
    best: Literal["min", "max"],
    optimum: tuple[float, ...] | None = None,
    label: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw a criterion's contours on logarithmic axes, with a star at its best.

    Brighter is better. The contours are quantiles of the values, not evenly spaced,
    since a likelihood can fall by many powers of ten within one figure.

    Parameters
    ----------
    length_scales, noise_vars : array of shape (h,) and (g,)
    values : array of shape (h, g)
        As returned by `tuning.cv_surface` or `tuning.lml_surface`.
    best : {"min", "max"}
        "min" for an error, "max" for a likelihood.
    optimum : tuple, optional
        The star's length scale and noise variance, or the result of `tuning.search`.
        By default, the best cell of the grid.
    label : str, optional
        The colour bar's label, shown as typed.
    ax : Axes, optional
        Where to draw; the current axes by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from leafkernel.plotting import plot_surface
    >>> errors = [[4, 3, 5], [2, 1, 3], [6, 4, 7]]
    >>> ax = plot_surface([0.1, 1, 10], [0.01, 0.1, 1], errors, best="min")
    >>> plt.close()
    """
    x = positive(length_scales, "length_scales", ("h",))
    y = positive(noise_vars, "noise_vars", ("g",))
    shape = count(len(x), "len(length_scales)", 2), count(len(y), "len(noise_vars)", 2)
    z = finite(values, "values", shape)
    x, y, z = np.sort(x), np.sort(y), z[np.ix_(np.argsort(x), np.argsort(y))]
    sign = 1 if choice(best, "best", ["min", "max"]) == "min" else -1
    row, column = np.unravel_index(np.argmin(sign * z), z.shape)
    quantiles = sign * np.quantile(sign * z, _SHARES)
    levels = np.unique([float(f"{q:.3g}") for q in quantiles])
    if len(levels) < 3:  # three digits cannot tell the values apart
        levels = np.asarray(MaxNLocator(6).tick_values(z.min(), z.max()))
    ax = ax or plt.gca()
    colours = plt.get_cmap("viridis")(np.linspace(0, 1, len(levels) + 1)[::-sign])
    contours = ax.contourf(x, y, z.T, levels, colors=colours, extend="both")
    ax.figure.colorbar(contours, ax=ax, ticks=levels, format="%g", label=literal(label))
    star = (x[row], y[column]) if optimum is None else optimum[:2]
    ax.plot(*star, "*", markersize=13, color="white", markeredgecolor=BLACK)
    ax.set(xscale="log", yscale="log", xlabel="length scale", ylabel="noise variance")
    return ax
