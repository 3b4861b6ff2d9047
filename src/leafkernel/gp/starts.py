"""Starting values for the hyperparameters, taken from the data."""

import numpy as np
from scipy.stats import rankdata
from sklearn.gaussian_process.kernels import Kernel

from leafkernel.kriging import EPS
from leafkernel.tables import without_far_values

IGNORED = 1e30  # a length scale at which a column has no effect
START_NOISE = 0.1  # as a share of the variance of y


def column_scales(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's range and standard deviation; `IGNORED` if constant.

    Far values are left out, or one slip would make its column look nearly constant.
    """
    X = without_far_values(X)
    ranges = np.ptp(X, axis=0)
    constant = ranges <= 4 * EPS * np.abs(X).max(axis=0)
    filler = 1.0 if constant.all() else IGNORED
    return np.where(constant, filler, ranges), np.where(constant, filler, X.std(axis=0))


def typical_lengths(spreads: np.ndarray) -> np.ndarray:
    """Return length scales that give two typical rows a correlation near 1/e."""
    return spreads * np.sqrt(np.count_nonzero(spreads != IGNORED))


def lengths_in(kernel: Kernel, spreads: np.ndarray) -> list[float]:
    """Return a typical value for each length scale in theta, and NaN elsewhere."""
    lengths: list[float] = []
    overall = np.linalg.norm(spreads[spreads != IGNORED])
    for h in (h for h in kernel.hyperparameters if not h.fixed):
        each = typical_lengths(spreads) if h.n_elements == len(spreads) else overall
        is_length = h.name.endswith("length_scale")
        lengths += [*np.broadcast_to(each if is_length else np.nan, h.n_elements)]
    return lengths


def grid_starts(theta: np.ndarray, is_length: np.ndarray, noise: bool) -> np.ndarray:
    """Return copies of theta with shorter and longer length scales, and two noises."""
    is_noise = noise & (np.arange(len(theta)) == len(theta) - 1)
    longer, louder = np.log([0.01, 0.03, 0.1, 0.3, 1, 3]), np.log([0.3, 3])
    return np.vstack([theta + np.c_[longer] * is_length + b * is_noise for b in louder])


def sparse_starts(X: np.ndarray, y: np.ndarray, unit: float, noise: bool) -> np.ndarray:
    """Return thetas of a named kernel in which only a few columns matter.

    From equal length scales, a climb can miss a column whose effect has no linear
    trend. So columns are picked one by one, for how well a few cosines of their
    ranks explain what is left of y.
    """
    spreads, left, picked, starts = column_scales(X)[1], y - y.mean(), [], []
    free = [j for j, spread in enumerate(spreads) if spread != IGNORED]
    waves = np.cos(np.pi * rankdata(X.T, axis=1)[..., None] / len(X) * np.arange(5))
    inverses = np.linalg.pinv(waves, rtol=1e-8)
    for k in range(1, min(len(free), 8) + 1):
        fits = np.einsum("jik,jk->ji", waves, np.einsum("jki,i->jk", inverses, left))
        picked.append(free.pop(np.square(fits[free]).sum(axis=1).argmax()))
        left = left - fits[picked[-1]]
        for stretch in 0.5, 1.5:
            lengths = 30 * spreads
            lengths[picked] = stretch * np.sqrt(k) * spreads[picked]
            starts.append(np.r_[unit, lengths, [2 * START_NOISE * unit] * noise])
    return np.log(starts)


def waking_starts(theta: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Return copies of a named kernel's theta, each with one idle column switched on.

    The likelihood is flat in a very long length scale, so no gradient leads back to
    a column that was dropped early. If the noise is learned, it is halved to match.
    """
    spreads, d = column_scales(X)[1], X.shape[1]
    idle = np.flatnonzero((theta[1:][:d] > np.log(12 * spreads)) & (spreads != IGNORED))
    starts = np.tile(theta, (len(idle), 1))
    starts[np.arange(len(idle)), 1 + idle] = np.log(4 * spreads[idle])
    starts[:, 1 + d :] -= np.log(2)
    return starts
