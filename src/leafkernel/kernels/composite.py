"""Any scikit-learn kernel, behind the interface of `kernels.Stationary`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.gaussian_process import kernels as sk

from leafkernel.kernels.stationary import SMOOTHNESS, Contraction, Evaluator, Stationary

_MATERN = {nu: name for name, nu in SMOOTHNESS.items()}


@dataclass(frozen=True)
class Composite:
    """A scikit-learn kernel times a fixed `scale`. It sees X as the user gave it.

    A `WhiteKernel` inside it is noise, so it is left out of `diag` and of calls,
    and reported by `white_var`.
    """

    kernel: sk.Kernel
    scale: float
    row: np.ndarray  # any one row of X, at which to measure the white noise

    @property
    def n_matrices(self) -> int:
        """Roughly how many n x n arrays a fit holds at once."""
        return 2 + _n_matrices(self.kernel, self.row.shape[1])

    @property
    def theta(self) -> np.ndarray:
        """The logarithms of the kernel's free hyperparameters."""
        return self.kernel.theta

    def with_theta(self, theta: np.ndarray) -> "Composite":
        """Return the same kernel with other hyperparameters."""
        return replace(self, kernel=self.kernel.clone_with_theta(theta))

    def to_sklearn(self) -> sk.Kernel:
        """Return the kernel with its scale, as ``constant * kernel``."""
        return sk.ConstantKernel(self.scale, "fixed") * self.kernel

    @cached_property
    def white_var(self) -> float:
        """The variance of the white noise inside the kernel."""
        row = self.row
        if not any(h.name.endswith("noise_level") for h in self.kernel.hyperparameters):
            return 0.0
        return self.scale * (self.kernel(row) - self.kernel(row, row)).item()

    def __call__(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """Return the kernel between the rows of `A` and the rows of `B`."""
        return self.scale * self.kernel(A, B)

    def diag(self, A: np.ndarray) -> np.ndarray:
        """Return the prior variance at each row of `A`."""
        return self.scale * self.kernel.diag(A) - self.white_var

    def evaluator(self, X: np.ndarray) -> Evaluator:
        """See `Stationary.evaluator`."""
        unscaled = _evaluator(self.kernel, X)

        def evaluate(theta: np.ndarray) -> tuple[np.ndarray, Contraction]:
            (K, contract), scale = unscaled(theta), self.scale
            return np.multiply(scale, K, order="F"), lambda G: scale * contract(G)

        return evaluate

    def input_gradient(
        self, A: np.ndarray, B: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """See `Stationary.input_gradient`."""
        kernel = self.kernel
        if type(kernel) in (sk.Sum, sk.Product):
            k1, k2, w1, w2 = kernel.k1, kernel.k2, weights, weights
            if type(kernel) is sk.Product:
                w1, w2 = weights * k2(A, B), weights * k1(A, B)
            first = replace(self, kernel=k1).input_gradient(A, B, w1)
            return first + replace(self, kernel=k2).input_gradient(A, B, w2)
        if type(kernel) in (sk.ConstantKernel, sk.WhiteKernel):
            return np.zeros((*weights.shape[:-1], A.shape[1]))
        if fast := _stationary(kernel, A.shape[1]):
            return self.scale * fast.input_gradient(A, B, weights)
        raise ValueError(
            f"The kernel {kernel} has no input gradients here. They exist for sums and "
            "products of RBF, Matern with nu=1.5 or 2.5, and constant or white kernels."
        )


def _stationary(kernel: sk.Kernel, d: int) -> Stationary | None:
    """Return the fast equivalent of an RBF or a Matérn kernel, if there is one."""
    nu = getattr(kernel, "nu", np.inf)
    if type(kernel) not in (sk.RBF, sk.Matern) or nu not in _MATERN:
        return None
    if np.size(kernel.length_scale) not in (1, d):
        raise ValueError(f"{kernel} needs 1 length scale, or {d}: one for each column.")
    return Stationary(_MATERN[nu], 1.0, np.ravel(kernel.length_scale) * np.ones(d))


def _n_matrices(kernel: sk.Kernel, d: int) -> int:
    if type(kernel) in (sk.Sum, sk.Product):
        return 1 + _n_matrices(kernel.k1, d) + _n_matrices(kernel.k2, d)
    if type(kernel) is sk.ConstantKernel:
        return 0
    return 2 if _stationary(kernel, d) else 1 + 3 * kernel.n_dims


def _evaluator(kernel: sk.Kernel, X: np.ndarray) -> Evaluator:
    """Return a function from theta to what `Stationary.linearise` returns.

    Sums and products are taken apart, so that a part without hyperparameters is
    computed only once, and an RBF or Matérn part never forms its n x n x d array.
    """
    if kernel.n_dims == 0:
        fixed = kernel(X)
        return lambda theta: (fixed, lambda G: np.empty(0))
    if type(kernel) in (sk.Sum, sk.Product):
        left, right = _evaluator(kernel.k1, X), _evaluator(kernel.k2, X)
        split = kernel.k1.n_dims

        def combined(theta: np.ndarray) -> tuple[np.ndarray, Contraction]:
            (K1, sum1), (K2, sum2) = left(theta[:split]), right(theta[split:])
            if type(kernel) is sk.Sum:
                return K1 + K2, lambda G: np.r_[sum1(G), sum2(G)]
            return K1 * K2, lambda G: np.r_[sum1(G * K2), sum2(G * K1)]

        return combined
    fast = _stationary(kernel, X.shape[1])

    def single(theta: np.ndarray) -> tuple[np.ndarray, Contraction]:
        if type(kernel) is sk.ConstantKernel:
            K = np.broadcast_to(np.exp(theta), (len(X), len(X)))
            return K, lambda G: np.exp(theta) * G.sum()
        if fast is None:
            K, dK = kernel.clone_with_theta(theta)(X, eval_gradient=True)
            return K, lambda G: np.einsum("ij,ijk->k", G, dK)
        part = fast.with_theta(np.r_[0.0, theta * np.ones(X.shape[1])])
        K, contract = part.linearise(X)
        # A single length scale collects the derivatives of all the columns.
        return K, lambda G: contract(G)[1:].reshape(len(theta), -1).sum(axis=1)

    return single
