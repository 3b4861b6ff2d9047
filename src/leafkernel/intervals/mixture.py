"""An equal mixture of Gaussian posteriors: its moments, quantiles and samples."""

from collections.abc import Callable, Iterator
from itertools import cycle, repeat
from typing import Any

import numpy as np
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, ndtri

from leafkernel.runtime import blas_threads, blocks, check_memory
from leafkernel.tables import Table

N_DONORS = 40


def mixture_quantile(means: np.ndarray, stds: np.ndarray, q: float) -> np.ndarray:
    """Return the q-quantile of each column's equal mixture of normals."""
    own, unit = means + ndtri(q) * stds, stds.max(axis=0) + 1e-150
    if len(means) == 1:
        return own[0]
    low = own.min(axis=0)
    means, stds = (means - low) / unit, np.maximum(stds / unit, 1e-150)

    def excess(x: np.ndarray, i: np.ndarray) -> np.ndarray:
        return ndtr((x - means[:, i]) / stds[:, i]).mean(axis=0) - q

    bracket = np.full(len(low), -1.0), np.ptp(own, axis=0) / unit + 1
    return low + unit * find_root(excess, bracket, args=(np.arange(len(low)),)).x


class Mixture:
    """The posterior of f at the rows of a table, which are predicted in blocks.

    A value that the fit did not see is mixed over too: each component borrows it from
    another training row, so the error bars widen by as much as that column matters.

    Parameters
    ----------
    encoder
        Has ``transform(table)``, ``unknown(table)`` to mark such values, and the
        encoded training rows as `X`.
    components : sequence
        Posteriors at encoded rows. Each has ``mean(X)``, ``moments(X, full)``,
        ``sample(X, size, rng)``, `noise_var`, and the `width` of its work for a row.
    table : Table
        The training rows.
    """

    held: Any = None  # a `HeldOut`, if like fits were tested on rows they had not seen
    noise_trace: Any = None  # of the sampler that drew the components, if one did

    def __init__(self, encoder: Any, components: list, table: Table) -> None:
        self.encoder, self.components = encoder, components
        self.donors = table[np.random.default_rng(0).choice(len(table), N_DONORS)]

    def parts(self, table: Table) -> Iterator[tuple[Any, Any]]:
        """Pair each component with the encoded rows that it is to predict."""
        n, unknown = len(self.components), self.encoder.unknown(table)
        if not unknown.any():
            return zip(self.components, repeat(self.encoder.transform(table)))
        donors = (self.donors[[k % N_DONORS]] for k in range(n * -(-N_DONORS // n)))
        filled = (self.encoder.transform(table.borrowing(unknown, d)) for d in donors)
        return zip(cycle(self.components), filled)

    def encode(self, table: Table) -> Any:
        """Return the encoded rows, with one stand-in for each unknown value."""
        return next(self.parts(table))[1]

    def in_blocks(self, compute: Callable, table: Table) -> np.ndarray:
        """Join the results of ``compute(rows)``, whose last axis runs over the rows."""
        width = max(component.width for component in self.components)
        odd = self.encoder.unknown(table).any(axis=1)  # these get blocks of their own
        sets = [rows for rows in map(np.flatnonzero, [~odd, odd]) if len(rows)]
        order = [s[cut] for s in sets for cut in blocks(len(s), min(16 * width, 2**14))]
        with blas_threads(width):
            results = np.concatenate([compute(rows) for rows in order], axis=-1)
        return results[..., np.argsort(np.concatenate(order))]

    def _normals(self, table: Table) -> np.ndarray:
        """Return means, variances of f and noise variances, of shape (3, parts, n)."""
        normals = [(*p.moments(X, False), p.noise_var) for p, X in self.parts(table)]
        return np.stack([np.broadcast_arrays(*each) for each in normals], axis=1)

    def mean(self, table: Table) -> np.ndarray:
        def compute(rows: np.ndarray) -> np.ndarray:
            return np.mean([part.mean(X) for part, X in self.parts(table[rows])], 0)

        return self.in_blocks(compute, table)

    def moments(self, table: Table) -> np.ndarray:
        """Return the mean, the variance within and between the parts, and the noise."""

        def compute(rows: np.ndarray) -> list:
            means, variances, noise = self._normals(table[rows])
            return [means.mean(0), variances.mean(0), means.var(0), noise.mean(0)]

        return self.in_blocks(compute, table)

    def interval(self, table: Table, tail: float, noise: Any = None) -> np.ndarray:
        """Return the two ends, with a `noise` variance for each row or else its own."""

        def compute(rows: np.ndarray) -> list:
            means, variances, own = self._normals(table[rows])
            stds = np.sqrt(variances + (own if noise is None else noise[rows]))
            return [s * mixture_quantile(s * means, stds, tail) for s in (1, -1)]

        return self.in_blocks(compute, table)

    def mean_and_cov(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        job = f"The covariance of {len(table):,} rows"
        check_memory(4 * len(table) ** 2, job, "Ask for the std, or for fewer rows.")
        means, total = [], 0.0
        for component, X in self.parts(table):
            mean, cov = component.moments(X, True)
            means.append(mean)
            total += cov
        spread = means - (mean := np.mean(means, axis=0))
        return mean, (total + spread.T @ spread) / len(means)

    def row_weights(self, table: Table) -> np.ndarray:
        def compute(rows: np.ndarray) -> np.ndarray:
            parts = list(self.parts(table[rows]))
            total = sum(part.row_weights(X, self.encoder.X) for part, X in parts)
            return np.transpose(total) / len(parts)

        return self.in_blocks(compute, table).T

    def sample(self, table: Table, size: int, rng: np.random.Generator) -> np.ndarray:
        check_memory(2 * len(table) * size, f"{size:,} samples", "Ask for fewer.")
        parts, samples = list(self.parts(table)), np.empty((len(table), size))
        chosen = rng.integers(len(parts), size=size)
        for k, n in zip(*np.unique(chosen, return_counts=True), strict=True):
            samples[:, chosen == k] = parts[k][0].sample(parts[k][1], n, rng)
        return samples
