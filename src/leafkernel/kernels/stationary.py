r"""RBF and Matérn kernels, with derivatives by hyperparameters and by inputs.

Each is a function :math:`g(r^2)` of the squared distance between rows that have
been divided by their length scales. Both kinds of derivative need only
:math:`g` and its *slope* :math:`h = -2 \, dg / dr^2`, and both are returned
already summed against weights, so no rows x rows x columns array is formed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dgemm
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as sk

Pair = tuple[np.ndarray, np.ndarray]
Contraction = Callable[[np.ndarray], np.ndarray]
Evaluator = Callable[[np.ndarray], tuple[np.ndarray, Contraction]]
PANEL = 64  # columns of the kernel matrix worked on at once, to stay in the cache
# Capping exponents at this changes nothing above 1e-60, and keeps the factorisation
# away from subnormal numbers, which processors handle many times more slowly.
FAR = 150.0


def _rbf(r2: np.ndarray) -> Pair:
    value = np.exp(-0.5 * np.minimum(r2, 2 * FAR))
    return value, value


def _matern32(r2: np.ndarray) -> Pair:
    r = np.minimum(np.sqrt(3 * r2), FAR)
    decay = np.exp(-r)
    return (1 + r) * decay, 3 * decay


def _matern52(r2: np.ndarray) -> Pair:
    r = np.minimum(np.sqrt(5 * r2), FAR)
    decay = np.exp(-r)
    linear = (1 + r) * decay
    return linear + r * r * decay / 3, 5 / 3 * linear


PROFILES = {"rbf": _rbf, "matern32": _matern32, "matern52": _matern52}
SMOOTHNESS = {"rbf": np.inf, "matern32": 1.5, "matern52": 2.5}  # Matérn's nu


@dataclass(frozen=True)
class Stationary:
    r"""The kernel :math:`s^2 g(r^2)`, :math:`r^2 = \sum_k (x_k - x'_k)^2/\ell_k^2`.

    Parameters
    ----------
    name : {"rbf", "matern32", "matern52"}
        :math:`g` is :math:`e^{-r^2/2}`, :math:`(1 + \sqrt3 r) e^{-\sqrt3 r}` or
        :math:`(1 + \sqrt5 r + 5 r^2 / 3) e^{-\sqrt5 r}`.
    signal_var : float
    length_scale : ndarray of shape (d,)
    """

    name: str
    signal_var: float
    length_scale: np.ndarray
    white_var = 0.0  # no noise hides in this kernel
    n_matrices = 2  # n x n arrays that a fit holds at once

    @property
    def theta(self) -> np.ndarray:
        """The logarithms of the signal variance and of the length scales."""
        return np.log(np.r_[self.signal_var, self.length_scale])

    def with_theta(self, theta: np.ndarray) -> "Stationary":
        """Return the same kernel with other hyperparameters."""
        return Stationary(self.name, float(np.exp(theta[0])), np.exp(theta[1:]))

    def to_sklearn(self) -> sk.Kernel:
        """Return the same kernel as scikit-learn's ``constant * kernel``."""
        lengths, nu = self.length_scale.copy(), SMOOTHNESS[self.name]
        shape = sk.RBF(lengths) if nu == np.inf else sk.Matern(lengths, nu=nu)
        return sk.ConstantKernel(self.signal_var) * shape

    def _profile(self, A: np.ndarray, B: np.ndarray) -> Pair:
        # Subtracting first keeps every digit of coordinates far from the origin.
        if len(A) == 1:  # an optimiser's call, for which cdist is slow to start
            r2 = np.square(B - A).dot(self.length_scale**-2.0)[None]
        else:
            scaled = ((rows - _origin(B)) / self.length_scale for rows in (A, B))
            r2 = cdist(*scaled, "sqeuclidean")
        return PROFILES[self.name](r2)

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the kernel between the rows of `A` and the rows of `B`."""
        return self.signal_var * self._profile(A, B)[0]

    def diag(self, A: np.ndarray) -> np.ndarray:
        """Return the prior variance at each row of `A`."""
        return np.full(len(A), self.signal_var)

    def input_gradient(
        self, A: np.ndarray, B: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        r"""Return :math:`\sum_j w_{ij} \nabla_a k(a_i, b_j)` for each row i of `A`.

        `weights` has shape (..., len(A), len(B)), and the result (..., len(A), d).
        """
        origin = _origin(B)
        H, A, B = weights * self._profile(A, B)[1], A - origin, B - origin
        HB = dgemm(1.0, B.T, H.reshape(-1, len(B)).T).T.reshape(*H.shape[:-1], -1)
        pulls = HB - H.sum(axis=-1)[..., None] * A
        return pulls * (self.signal_var / self.length_scale**2)

    def evaluator(self, X: np.ndarray) -> Evaluator:
        """Return a function from theta to what `linearise` returns for `X`."""
        return lambda theta: self.with_theta(theta).linearise(X)

    def linearise(self, X: np.ndarray) -> tuple[np.ndarray, Contraction]:
        r"""Return the kernel matrix of `X`, and a way to differentiate it by theta.

        Returns
        -------
        K : ndarray of shape (n, n)
            Only the lower triangle is meaningful.
        contract : callable
            Takes a lower triangular G to :math:`\sum G_{ij} \nabla_\theta K_{ij}`.
            With :math:`z = x / \ell` and :math:`H = G \circ h`, the entry for column k
            is :math:`s^2 \sum_{ij} H_{ij} (z_{ik} - z_{jk})^2`. Expanding the square
            turns all d of these sums into one matrix product.
        """
        (n, d), Z = X.shape, (X - _origin(X)) / self.length_scale
        K, panels = np.zeros((n, n), order="F"), []
        for rows, columns, r2 in _squared_distances(Z):
            value, slope = PROFILES[self.name](r2)
            np.multiply(value, self.signal_var, out=K[rows, columns])
            panels.append((rows, columns, value, slope))

        def contract(G: np.ndarray) -> np.ndarray:
            powers = np.hstack([Z * Z, Z, np.ones((n, 1))])
            sums, total = np.empty_like(powers), 0.0
            for rows, columns, value, slope in panels:
                total += np.einsum("ij,ij->", G[rows, columns], value)
                H = G[rows, columns] * slope
                np.fill_diagonal(H, 0.0)  # these terms cancel, leaving only round-off
                sums[columns] = dgemm(1.0, powers[rows].T, H).T
            squares = sums[:, :d] - 2 * Z * sums[:, d:-1] + Z * Z * sums[:, -1:]
            return self.signal_var * np.append(total, squares.sum(axis=0))

        return K, contract


def _origin(X: np.ndarray) -> np.ndarray:
    """Return a point among the rows, which one far value cannot move."""
    some = X[:: 1 + len(X) // 9]
    return np.sort(some, axis=0)[len(some) // 2]


def _squared_distances(Z: np.ndarray) -> Iterator[tuple[slice, slice, np.ndarray]]:
    """Yield squared distances between rows, in panels that cover the lower triangle."""
    norms, ones = np.square(Z).sum(axis=1, keepdims=True), np.ones((len(Z), 1))
    # |a|^2 + |b|^2 - 2 a.b is one fast product, but loses digits if |a| is large.
    by_product = Z.shape[1] > 3 and norms.max() < 100
    left, right = np.hstack([Z, norms, ones]), np.hstack([-2 * Z, ones, norms])
    for start in range(0, len(Z), PANEL):
        rows, columns = slice(start, None), slice(start, start + PANEL)
        if by_product:
            r2 = dgemm(1.0, left[rows].T, right[columns].T, trans_a=1)
            np.fill_diagonal(np.abs(r2, out=r2), 0.0)
        else:
            r2 = cdist(Z[columns], Z[rows], "sqeuclidean").T
        yield rows, columns, r2
