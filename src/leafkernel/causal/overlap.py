"""Find the treated rows that no control resembles."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

MAX_ODDS = 9  # treated rows to one control: a propensity of 0.9


class OverlapWarning(UserWarning):
    """Too few controls resemble the treated for the estimate to be trusted."""


def find_unmatched(codes: np.ndarray, treated: np.ndarray, seed: int) -> np.ndarray:
    """Flag the treated rows whose leaves hold hardly any controls.

    This forest predicts the treatment. One grown on the controls' outcomes would not
    do: it has no split where there are no controls, so it cannot see a gap.
    """
    n_treated, n_controls = treated.sum(), (~treated).sum()
    forest = RandomForestClassifier(
        50,
        min_samples_leaf=int(np.clip(min(n_treated, n_controls) // 5, 2, 10)),
        max_features=0.5,
        oob_score=True,
        random_state=seed,
    ).fit(codes, treated)
    as_control, as_treated = forest.oob_decision_function_.T
    # Where the treated are the majority everywhere, that alone is no lack of overlap.
    limit = MAX_ODDS * max(1, n_treated / n_controls)
    return treated & (as_treated > limit * as_control)
