"""The adapters for scikit-learn, XGBoost and LightGBM."""

import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from leafkernel.leaves.base import LeafIds, check_form
from leafkernel.tables import is_frame


def from_sklearn(forest: Any) -> LeafIds:
    """Describe a fitted scikit-learn tree, forest or gradient boosting model."""
    check_is_fitted(forest)
    # After early stopping, `estimators_` holds only the trees that were kept.
    trees = np.ravel(getattr(forest, "estimators_", [forest]))
    leaves = [np.flatnonzero(tree.tree_.children_left < 0) for tree in trees]
    return LeafIds(partial(_apply_sklearn, forest), leaves)


def _apply_sklearn(forest: Any, X: Any) -> np.ndarray:
    _check_float32(X)
    if isinstance(getattr(forest, "estimators_", None), np.ndarray):
        # Gradient boosting's own `apply` does not check the columns' names.
        X = validate_data(forest, X, reset=False, accept_sparse="csr")
    return forest.apply(X)


def from_xgboost(model: Any) -> LeafIds:
    """Describe a fitted XGBoost model or `Booster`, up to its best iteration."""
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    if booster.get_dump()[0].startswith("bias"):
        raise TypeError("XGBoost's gblinear booster has no trees, and so no leaves.")
    rounds = 1 + int(booster.attr("best_iteration") or booster.num_boosted_rounds() - 1)
    pattern, trees = re.compile(r"(?m)^\t*(\d+):leaf="), booster[:rounds].get_dump()
    leaves = [sorted(map(int, pattern.findall(tree))) for tree in trees]
    missing = getattr(model, "missing", np.nan)
    return LeafIds(partial(_apply_xgboost, booster, rounds, missing), leaves)


def _apply_xgboost(booster: Any, n_rounds: int, missing: float, X: Any) -> np.ndarray:
    from xgboost import DMatrix

    _check_float32(X)
    check_form(X, booster.num_features(), "c" in (booster.feature_types or []))
    data = DMatrix(X, missing=missing, enable_categorical=True)
    # A slice of the booster would forget how the fit numbered its categories.
    options = {"iteration_range": (0, n_rounds), "validate_features": is_frame(X)}
    return booster.predict(data, pred_leaf=True, **options)


def from_lightgbm(model: Any) -> LeafIds:
    """Describe a fitted LightGBM model or `Booster`, up to its best iteration."""
    if hasattr(model, "fit"):
        check_is_fitted(model)
        model = model.booster_
    sizes = re.findall(r"^num_leaves=(\d+)$", model.model_to_string(), re.MULTILINE)
    return LeafIds(partial(_apply_lightgbm, model), [range(int(n)) for n in sizes])


def _apply_lightgbm(booster: Any, X: Any) -> np.ndarray:
    fitted = booster.feature_name()
    check_form(X, len(fitted), bool(booster.pandas_categorical))
    unnamed = fitted == [f"Column_{i}" for i in range(len(fitted))]
    # LightGBM stores names with underscores for spaces, and does not compare them.
    names = [str(name).replace(" ", "_") for name in getattr(X, "columns", fitted)]
    if names != fitted and not unnamed:
        raise ValueError(f"X has the columns {names}, but the fit had {fitted}.")
    return booster.predict(X, pred_leaf=True)


def _check_float32(X: Any) -> None:
    """Refuse a column whose values merge in float32, as these libraries store it."""
    if not isinstance(X, pd.DataFrame | np.ndarray) or X.ndim != 2:
        return
    for name, column in pd.DataFrame(X[:2000]).select_dtypes("number").items():
        values = np.unique(column.to_numpy(float, na_value=np.nan))
        kept = np.unique(values.astype(np.float32))
        far = len(values) > 0 and abs(values[0]) > 1e5
        if far and 2 * len(kept) <= len(values) and len(kept) < 100:
            raise ValueError(
                f"Column {name!r} lies so far from zero that float32, which this "
                f"forest uses, merges {len(values)} of its values into {len(kept)}. "
                "Subtract the column's mean, and fit the forest again."
            )
