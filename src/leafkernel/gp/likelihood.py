"""The log marginal likelihood as a function of the log hyperparameters."""

import numpy as np

from leafkernel.kernels import Composite, Contraction, Stationary
from leafkernel.kriging import FunctionSpace

Kernel = Stationary | Composite


class Likelihood:
    r"""The log density of `y` under :math:`N(0, K_\theta + \sigma^2 I)`.

    Parameters
    ----------
    kernel : Stationary or Composite
    X, y : ndarray of shape (n, d) and (n,)
        Inputs, and observations minus their prior mean.
    noise_var : ndarray of shape (n,) or None
        If None, its logarithm is the last entry of theta.
    """

    def __init__(
        self, kernel: Kernel, X: np.ndarray, y: np.ndarray, noise_var: np.ndarray | None
    ) -> None:
        self.kernel, self.X, self.y, self.noise_var = kernel, X, y, noise_var
        self._matrix, self._size = kernel.evaluator(X), len(kernel.theta)

    def condition(self, theta: np.ndarray) -> tuple[FunctionSpace, Contraction]:
        """Return the posterior at `theta`, and a way to differentiate its kernel."""
        K, contract = self._matrix(theta[: self._size])
        noise = np.exp(theta[-1]) if self.noise_var is None else self.noise_var
        return FunctionSpace(K, self.y, noise, strict=True, overwrite=True), contract

    def without_copies(self) -> "Likelihood":
        """Drop exact copies of rows, if they would pass for proof of zero noise.

        That is so when the noise is learned and no repeated x has two values of y.
        """
        rows, first = np.unique(np.c_[self.X, self.y], axis=0, return_index=True)
        replicated = len(np.unique(rows[:, :-1], axis=0)) < len(rows)
        if self.noise_var is not None or replicated or len(rows) == len(self.y):
            return self
        return Likelihood(self.kernel, self.X[first], self.y[first], None)

    def __call__(self, theta: np.ndarray, gradient: bool) -> tuple[float, np.ndarray]:
        """Return the value, and the gradient or else zeros. Singular: minus infinity.

        These are Algorithm 2.1 and equation 5.9 of Rasmussen and Williams. One n x n
        array holds in turn the kernel, its factor and the derivative by it.
        """
        try:
            posterior, contract = self.condition(theta)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros_like(theta)
        value = posterior.log_likelihood()
        if not gradient:
            return value, np.zeros_like(theta)
        G = posterior.likelihood_gradient(overwrite=True)
        by_noise = [np.exp(theta[-1]) * G.trace()] if self.noise_var is None else []
        return value, np.append(contract(G), by_noise)
