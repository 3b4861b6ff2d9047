"""Time the leaf GP beside the dense pseudo-inverse recipe, and up to a million rows.

Run: python benchmarks/leaf_scale.py
"""

import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context

import numpy as np
from scipy.sparse import csr_array
from stochtree import BARTModel, compute_forest_leaf_indices
from threadpoolctl import threadpool_limits
from timing import best_time, process_peak, report

from leafkernel import LeafGPRegressor
from leafkernel.datasets import make_demo2

TREES = 200


def recipe(bart, X, y, X_test):
    """The published recipe's mean and std, from stochtree's own leaf indices."""
    last = bart.num_samples - 1

    def leaves(X):
        columns = compute_forest_leaf_indices(bart, X, "mean", forest_inds=last).ravel()
        rows = np.tile(np.arange(len(X)), TREES)
        shape = len(X), bart.forest_container_mean.num_forest_leaves(last)
        return csr_array((np.ones(len(rows)), (rows, columns)), shape=shape).toarray()

    W, V = leaves(X), leaves(X_test)
    K_cross = V @ W.T / TREES
    gain = K_cross @ np.linalg.pinv(W @ W.T / TREES)
    var = (1 - np.sum(gain * K_cross, axis=1)) / TREES
    return gain @ y, np.sqrt(np.maximum(var, 0))


def ours(bart, X, y, X_test, calibrate=True):
    model = LeafGPRegressor.from_bart(bart, X, y, n_draws=1, calibrate=calibrate)
    return model.predict(X_test, return_std=True)


def at_size(saved, n, calibrate):
    """Return the CPU time, the peak MB of the process, and the band's coverage."""
    bart, data = BARTModel(), make_demo2(n, 1000, random_state=1)
    bart.from_json(saved)
    start = time.process_time()
    with threadpool_limits(1):
        mean, std = ours(bart, data.X, data.y, data.X_test, calibrate)
    seconds = time.process_time() - start
    covered = np.mean(np.abs(data.f_test - mean) < 1.96 * std)
    return seconds, process_peak(), covered


def main():
    data, bart = make_demo2(4000, 1000), BARTModel()
    start = time.perf_counter()
    bart.sample(data.X, data.y, general_params={"random_seed": 0})
    seconds = time.perf_counter() - start
    leaves = bart.forest_container_mean.num_forest_leaves(bart.num_samples - 1)
    print(f"BART's own fit: {seconds:.1f} s. Its last draw has {leaves} leaves.\n")

    # A new process for each size, started before the recipe swells this one.
    rows = []
    for calibrate, n in product([False, True], [100_000, 1_000_000]):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            t, mb, covered = pool.submit(at_size, bart.to_json(), n, calibrate).result()
        rows.append(
            [calibrate, f"{n:,}", f"{t:.1f} s", f"{mb:.0f} MB", f"{covered:.0%}"]
        )
    report(["calibrate", "Rows", "Time", "Peak", "Band covers"], rows)

    arguments = bart, data.X, data.y, data.X_test
    with threadpool_limits(1):
        fast = best_time(lambda: ours(*arguments), 10, time.process_time)
        slow = best_time(lambda: recipe(*arguments), 1, time.process_time)
    report(
        ["Rows", "Dense recipe", "leafkernel", "Ratio"],
        [["4,000", f"{slow:.1f} s", f"{1e3 * fast:.0f} ms", f"{slow / fast:.0f}"]],
    )


if __name__ == "__main__":
    main()
