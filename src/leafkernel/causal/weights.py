"""Weight the controls so that they resemble the treated."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.sparse import eye_array
from scipy.sparse.linalg import LinearOperator, cg
from scipy.sparse.linalg import aslinearoperator as operator
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_array

from leafkernel.checks import positive
from leafkernel.tables import check_order, read_series

MAX_STEPS = 200


def read_treatment(treated: ArrayLike, n_rows: int) -> np.ndarray:
    """Return a binary treatment as booleans, with some rows in each group."""
    column = read_series(treated, "treated", n_rows).astype(object)
    if len(odd := column[~((column == 0) | (column == 1))]):
        raise ValueError(
            f"treated must be binary (0 and 1, or False and True), but holds "
            f"{odd.iloc[0]!r}. Pass a comparison, such as group == 'treated'."
        )
    if column.nunique() == 1:
        empty = "control" if column.iloc[0] else "treated"
        raise ValueError(f"The {empty} group is empty, so there is nothing to compare.")
    return column.to_numpy(bool)


def balancing_weights(features: Any, treated: ArrayLike, penalty: float) -> np.ndarray:
    r"""Weight the controls so that their features average to those of the treated.

    With :math:`\bar\phi` the mean features of the treated, the weights solve

    .. math::

        \min_\gamma \; \Big\| \bar\phi - \sum_i \gamma_i \phi_i \Big\|^2
        + \eta \sum_i \gamma_i^2, \qquad \gamma_i \ge 0, \quad \sum_i \gamma_i = 1,

    where i runs over the controls. The first term is the imbalance in the kernel
    :math:`\phi_i^\top \phi_j`, which is never formed.

    Parameters
    ----------
    features : array or sparse array of shape (n, p)
        A row for every unit, treated or not, such as a `leaf_matrix`. Columns count
        in proportion to their spread, so standardise any that have units.
    treated : array of shape (n,)
        True or 1 for a treated row, False or 0 for a control.
    penalty : float
        :math:`\eta > 0`. The expected squared error is least at the noise variance
        over the prior variance of one feature's coefficient. Larger values give more
        even weights.

    Returns
    -------
    ndarray of shape (n,)
        One weight for each row, and zero for the treated, so that ``weights @ y`` is
        the weighted mean of the controls.

    Examples
    --------
    Three of the four treated rows share a leaf with the first control.

    >>> import numpy as np
    >>> from leafkernel.causal import balancing_weights
    >>> W = np.eye(2)[[0, 0, 0, 1, 0, 1, 1]]
    >>> balancing_weights(W, [1, 1, 1, 1, 0, 0, 0], penalty=1e-6).round(3)
    array([0.   , 0.   , 0.   , 0.   , 0.75 , 0.125, 0.125])
    """
    check_order(features=features, treated=treated)
    rows = check_array(features, "csr", dtype=float, input_name="features")
    is_treated = read_treatment(treated, rows.shape[0])
    positive(penalty, "penalty", ())
    weights = np.zeros(len(is_treated))
    target = (is_treated / is_treated.sum()) @ rows
    weights[~is_treated] = _solve_dual(rows[~is_treated], target, penalty)
    return weights / weights.sum()


def _solve_dual(controls: Any, target: np.ndarray, penalty: float) -> np.ndarray:
    """Solve the dual, which has one unknown for each feature and no constraint.

    Let Z be the controls' features minus the target, and u = max(0, 1 - Z t). At the t
    that minimises penalty |t|^2 + |u|^2, the weights are in proportion to u. A Newton
    step is a ridge regression of 1 on the rows of Z that have weight.
    """
    Z, t = _minus(controls, target), np.zeros(len(target))
    # A small penalty is slow to solve from cold, so it is approached from above.
    eased = row_norms(controls, squared=True).mean() / 10
    for steps_left in reversed(range(MAX_STEPS)):
        margins, eased = 1 - Z @ t, max(eased / 3, penalty)
        u = margins.clip(0)
        # The squared gradient bounds the share by which u's objective is too high.
        gap = np.square(penalty * t - Z.T @ u).sum() / penalty
        # The last step settles for less, where round-off bars the way.
        if gap < (1e-13 if steps_left else 1e-5) * u.sum():
            return u
        active = _minus(controls[u > 0], target)
        hessian = active.T @ active + eased * operator(eye_array(len(t)))
        step = cg(hessian, Z.T @ u - eased * t, rtol=0.01)[0]
        t = t + step * _step_size(t, step, margins, Z @ step, eased)
    raise ValueError(
        f"The weights did not converge: penalty={penalty:g} is too small for the "
        "scale of the features. Raise it, or standardise the features."
    )


def _step_size(t: Any, step: Any, margins: Any, Z_step: Any, penalty: float) -> float:
    """Return how much of the step to take: all of it, or until the dual turns up."""

    def slope(size: float) -> float:
        u = (margins - size * Z_step).clip(0)
        return penalty * (t + size * step) @ step - u @ Z_step

    return brentq(slope, 0, 1) if slope(0) < 0 < slope(1) else 1.0


def _minus(rows: Any, target: np.ndarray) -> LinearOperator:
    """Return rows - target without forming it, so that sparse rows stay sparse."""
    ones = operator(np.ones((rows.shape[0], 1)))
    return operator(rows) - ones @ operator(target[None])
