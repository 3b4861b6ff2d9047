"""What the settings of an unfitted forest mean, in each library's own words."""

import json
import re
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import make_pipeline

from leafkernel.leaves.adapt import adapt, library_of, unwrap


def most_leaves(forest: Any, n_rows: int) -> tuple[int, int]:
    """Return the most leaves that a regressor grows on so many rows, and its trees."""
    if library_of(forest) == "stochtree":
        raise TypeError(
            "For BART, leave forest=None or pass leafkernel.BART(...). For a "
            "BARTModel of your own, use LeafGPRegressor.from_bart."
        )
    if is_classifier(forest) or not hasattr(forest, "get_params"):
        raise TypeError(f"forest must be a regressor, not {type(forest).__name__}.")
    params = forest.get_params()
    m, least = params.get("n_estimators", 1) or 100, params.get("min_samples_leaf", 1)
    depth = params.get("max_depth") or (6 if library_of(forest) == "xgboost" else 0)
    caps = [params.get(key) for key in ("max_leaf_nodes", "num_leaves", "max_leaves")]
    caps += [depth > 0 and 2**depth, (n_rows if least >= 1 else 1) / least]
    return m * int(min(cap for cap in caps if cap)), m


def refittable(fitted: Any) -> Any:
    """Return an unfitted copy that grows as many trees, with no early stopping."""
    steps, forest = unwrap(fitted)
    settings: dict = {"n_estimators": adapt(forest)[0][0].n_trees}
    settings |= dict.fromkeys(["early_stopping_rounds", "early_stopping_round"], None)
    known = {key: settings[key] for key in settings.keys() & forest.get_params()}
    return clone(make_pipeline(*steps, clone(forest).set_params(**known)))


def by_position(forest: Any, names: list, sources: np.ndarray) -> Any:
    """Return a clone whose constraints on the user's columns fall on the encoded ones.

    `sources` has the position among `names` of the column behind each encoded one.
    """

    def position(column: Any) -> int:
        if column not in [*names, *range(len(names))]:
            raise ValueError(f"A constraint names {column!r}, but X has {names}.")
        return names.index(column) if column in names else column

    forest, params = clone(forest), forest.get_params()
    for key in "monotonic_cst", "monotone_constraints":
        if (signs := params.get(key)) is not None:
            signs = re.findall(r"-?\d", signs) if isinstance(signs, str) else signs
            pairs = signs.items() if isinstance(signs, dict) else enumerate(signs)
            moved = np.zeros(len(sources), int)
            for column, sign in pairs:  # a column's flags come after it, and stay free
                moved[np.flatnonzero(sources == position(column))[:1]] = sign
            forest.set_params(**{key: tuple(moved.tolist())})
    if sets := params.get("interaction_constraints"):
        sets = json.loads(sets) if isinstance(sets, str) else sets
        found = [np.isin(sources, [*map(position, columns)]) for columns in sets]
        sets = [np.flatnonzero(allowed).tolist() for allowed in found]
        sets = json.dumps(sets) if library_of(forest) == "xgboost" else sets
        forest.set_params(interaction_constraints=sets)
    return forest
