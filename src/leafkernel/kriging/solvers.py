"""The posterior of f = Ww, for a matrix W of zeros and ones, by the cheapest route.

The weights w are N(0, 1) a priori, and `penalty` is the noise variance in the same
units. Every solver has the posterior mean of w as `weights`, and the same methods.
"""

from typing import Any

import numpy as np
from scipy.sparse import vstack
from scipy.sparse.linalg import LinearOperator, cg

from leafkernel.kriging.function_space import FunctionSpace
from leafkernel.kriging.products import Design, inner_products, moments
from leafkernel.kriging.spectrum import Spectrum
from leafkernel.kriging.weight_space import WeightSpace
from leafkernel.runtime import blocks, check_memory, progress_bar

MAX_LEAVES, MAX_ROWS = 10_000, 4_000  # for weight space and for function space
MAX_ITERATIONS, N_DRAWS = 5_000, 32


class Primal:
    """Weight space, for fewer columns than rows. W is read a block at a time."""

    def __init__(self, W: Design, y: np.ndarray, penalty: float) -> None:
        self.space = WeightSpace(*moments(W, y), 1.0, penalty)
        self.weights, self.penalty = self.space.weights, penalty

    def moments(self, V: Design, full: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean of f at the rows of V, and its variance or covariance."""
        rows = V.dense().astype(float)
        spread = self.space.covariance if full else self.space.variance
        return np.einsum("ij,j->i", rows, self.weights), spread(rows)

    def deviations(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Draw w minus its mean, of shape (p, size)."""
        return self.space.colour(rng.standard_normal((len(self.weights), size)))

    def row_weights(self, V: Any, W: Any) -> np.ndarray:
        """Return the weight of each training row, at sparse rows V, given sparse W."""
        return (W @ self.space.colour(self.space.whiten(V.toarray()))).T / self.penalty

    @staticmethod
    def errors(W: Design, y: Any, V: Design, y_test: Any, penalties: Any) -> np.ndarray:
        """Return the sum of squared errors at the rows of V, for each penalty."""
        weights = Spectrum(*moments(W, y)).weights(penalties)
        return np.square(y_test[:, None] - V.sparse() @ weights).sum(axis=0)


class Dual:
    """Function space, for fewer rows than columns."""

    def __init__(self, W: Design, y: np.ndarray, penalty: float) -> None:
        self.W, self.penalty = W.sparse(), penalty
        self.space = FunctionSpace(inner_products(self.W, self.W), y, penalty)
        self.weights = self.W.T @ self.space.weights

    def solve(self, B: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
        """Return (W W' + penalty I)^-1 B."""
        return self.space.solve_whitened(self.space.whiten(B.T))

    def moments(self, V: Design, full: bool) -> tuple[np.ndarray, np.ndarray]:
        rows = V.sparse()
        prior = inner_products(rows, rows) if full else np.full(V.n, V.m)
        spread = self.space.covariance if full else self.space.variance
        return rows @ self.weights, spread(inner_products(rows, self.W), prior)

    def deviations(self, size: int, rng: np.random.Generator) -> np.ndarray:
        # Draw weights and their data from the prior. The error of kriging those
        # weights from those data has exactly the posterior covariance.
        w = rng.standard_normal((len(self.weights), size))
        y = rng.normal(self.W @ w, np.sqrt(self.penalty))
        return w - self.W.T @ self.solve(y, 1e-3)

    def row_weights(self, V: Any, W: Any) -> np.ndarray:
        return self.solve(inner_products(V, W).T).T

    @staticmethod
    def errors(W: Design, y: Any, V: Design, y_test: Any, penalties: Any) -> np.ndarray:
        rows = W.sparse()
        weights = Spectrum(inner_products(rows, rows), y).weights(penalties)
        means = inner_products(V.sparse(), rows) @ weights
        return np.square(y_test[:, None] - means).sum(axis=0)


class Iterative(Dual):
    """Conjugate gradients, for many rows and columns. The kernel is never formed.

    The mean is exact to round-off. Variances are estimated from `N_DRAWS` posterior
    draws, so each std has a relative error of about 1 / sqrt(2 N_DRAWS).
    """

    def __init__(self, W: Design, y: np.ndarray | None, penalty: float) -> None:
        # Stored by column, each product reads the long vector of weights in order.
        self.W = vstack([W.sparse(rows) for rows in blocks(W.n, W.m)]).tocsc()
        self.penalty, rng = penalty, np.random.default_rng(0)
        if y is not None:
            self.weights = self.W.T @ self.solve(y)
            self.draws = np.empty((W.p, N_DRAWS), np.float16)
            for some in progress_bar("Variances", [*blocks(N_DRAWS, max(W.n, W.p))]):
                self.draws[:, some] = self.deviations(some.stop - some.start, rng)

    def solve(self, B: np.ndarray, tolerance: float = 1e-10) -> np.ndarray:
        def times(a: np.ndarray) -> np.ndarray:  # all columns of B, as one long vector
            return (self.W @ (self.W.T @ a.reshape(B.shape))).ravel() + self.penalty * a

        C = LinearOperator((B.size, B.size), times, dtype=float)
        with progress_bar("Conjugate gradients") as bar:
            options = {"maxiter": MAX_ITERATIONS, "callback": lambda _: bar.update()}
            found, failed = cg(C, B.ravel(), rtol=tolerance, **options)
        if failed:
            raise np.linalg.LinAlgError(
                f"Conjugate gradients did not converge in {MAX_ITERATIONS:,} steps. "
                f"Use a forest of at most {MAX_LEAVES:,} leaves, or deeper trees."
            )
        return found.reshape(B.shape)

    def moments(self, V: Design, full: bool) -> tuple[np.ndarray, np.ndarray]:
        rows = V.sparse()
        f = self.draws[rows.indices].reshape(V.n, V.m, -1).sum(axis=1, dtype=float)
        return rows @ self.weights, (f @ f.T if full else np.vecdot(f, f)) / N_DRAWS

    @staticmethod
    def errors(W: Design, y: Any, V: Design, y_test: Any, penalties: Any) -> np.ndarray:
        """Try every third penalty, from the largest, for as long as that helps."""
        solver, rows, found = Iterative(W, None, 0.0), V.sparse(), [np.inf]
        for solver.penalty in (tried := penalties[::-3]):
            means = rows @ (solver.W.T @ solver.solve(y, 1e-3))
            found.append(np.square(y_test - means).sum())
            if found[-1] > 0.998 * found[-2] and solver.penalty < 30 * W.m:
                break
        return np.interp(-penalties, -tried[: len(found) - 1], found[1:], right=np.inf)


def choose_solver(n: int, p: int, m: int, copies: int = 1) -> Any:
    """Return the solver for n rows, p columns and m ones a row, or refuse the job.

    `copies` of that solver will be held at once.
    """
    job = f"{copies:,} forest(s) of about {p:,} leaves, on {n:,} rows,"
    advice = "Use fewer draws, trees or rows, or a larger min_samples_leaf."
    exact = p < n and p <= MAX_LEAVES or n <= MAX_ROWS
    squares, sparse = max(copies, 5) * min(n, p) ** 2, 3 * n * m + N_DRAWS * p / 4
    check_memory(squares if exact else copies * sparse, job, advice)
    return (Primal if p < n else Dual) if exact else Iterative
