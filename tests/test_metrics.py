import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error

from leafkernel.metrics import coverage, log_score, rmse


def test_rmse_matches_scikit_learn():
    a, b = np.random.default_rng(0).normal(size=(2, 30))
    assert rmse(a, b) == pytest.approx(root_mean_squared_error(a, b))
    assert rmse(a, a.mean()) == pytest.approx(a.std())


def test_coverage_counts_the_ends():
    assert coverage([0, 1, 2, 3], 1, 2) == 0.5


def test_log_score_by_hand():
    expected = -np.log(2 * np.sqrt(2 * np.pi)) - 0.5
    assert log_score([3, -1], [1, 1], [2, 2]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("score", "arguments", "message"),
    [
        (rmse, ([1, 2], [[1], [2]]), "mean has shape"),
        (rmse, ([1, 2], [1]), "mean has shape"),
        (rmse, ([], []), "is empty"),
        (rmse, ([1, np.nan], [1, 2]), "truth has 1 missing"),
        (coverage, ([1], [2], [0]), "lower exceeds upper"),
        (log_score, ([1], [1], [0]), "std must be positive"),
    ],
)
def test_bad_input(score, arguments, message):
    with pytest.raises(ValueError, match=message):
        score(*arguments)
