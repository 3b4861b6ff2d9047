"""The balance of each covariate, before and after weighting."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from leafkernel.causal import read_treatment
from leafkernel.plotting.style import BLUE, GREY, ORANGE, literal
from leafkernel.tables import check_order, read_frame, read_target


def plot_balance(
    X: Any, treated: ArrayLike, weights: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """Draw how far the controls' mean of each column lies from the treated mean.

    A difference is the treated mean minus the controls' mean, over the root of the
    mean of the two groups' unweighted variances. The strip marks 0.1 either way.

    Parameters
    ----------
    X : array or DataFrame of shape (n, d)
        A column of labels is drawn as one indicator for each. Gaps are left out.
    treated : array of shape (n,)
        True or 1 for a treated row, False or 0 for a control.
    weights : array of shape (n,)
        As `causal.estimate_att` gives them. Those of treated rows are ignored.
    ax : Axes, optional
        Where to draw; the current axes by default.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> from leafkernel.plotting import plot_balance
    >>> X = [[1.0], [2.0], [4.0], [3.0]]
    >>> ax = plot_balance(X, treated=[0, 0, 0, 1], weights=[0, 0.5, 0.5, 1])
    >>> plt.close()
    """
    check_order(X=X, treated=treated, weights=weights)
    table = pd.get_dummies(read_frame(X).infer_objects(), prefix_sep=": ")
    table = table.apply(lambda c: pd.to_numeric(c).where(c.notna())).astype(float)
    z = read_treatment(treated, len(table))
    ones, zeros, w = table[z], table[~z], read_target(weights, len(z), "weights")[~z]
    spread = np.sqrt((ones.var(ddof=0) + zeros.var(ddof=0)) / 2).replace(0, 1)
    weighted_mean = (w @ zeros.fillna(0)) / (w @ zeros.notna().astype(float))
    before = ((ones.mean() - zeros.mean()) / spread).to_numpy()
    after = ((ones.mean() - weighted_mean) / spread).to_numpy()
    order, rows = np.argsort(np.abs(before)), np.arange(len(before))
    ax = ax or plt.gca()
    ax.axvspan(-0.1, 0.1, color=GREY, alpha=0.2, linewidth=0)
    ax.hlines(rows, before[order], after[order], color=GREY, linewidth=0.8)
    ax.plot(before[order], rows, "s", color=ORANGE, label="before weighting")
    ax.plot(after[order], rows, "o", color=BLUE, label="after weighting")
    ax.set_yticks(rows, [literal(name) for name in table.columns[order]])
    ax.set_xlabel("treated minus controls, in standard deviations")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax
