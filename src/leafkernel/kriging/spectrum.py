"""Conditioning for many noise variances from one eigendecomposition."""

import numpy as np

EPS = np.finfo(float).eps
ROOT_EPS = np.sqrt(EPS)


def nonnegative_eigh(K: np.ndarray, *, trim: bool = True) -> tuple:
    """Return a covariance's eigenvalues and vectors, with round-off set to zero.

    Without `trim`, only the negative round-off is set to zero.
    """
    values, vectors = np.linalg.eigh(K)
    largest = np.abs(values).max()
    if values[0] < -1e-6 * largest:
        raise np.linalg.LinAlgError(
            f"The kernel matrix has the negative eigenvalue {values[0]:.3g}, so it is "
            "not a covariance. Check that the kernel is positive semi-definite."
        )
    values[values <= (len(K) * EPS * largest if trim else 0.0)] = 0.0
    return values, vectors


class Spectrum:
    r"""Solves of :math:`(K + \eta I)\alpha = y` for many :math:`\eta` at once.

    With :math:`K = U \Lambda U^\top`, adding :math:`\eta I` only adds :math:`\eta`
    to each eigenvalue. Each method takes g positive values of :math:`\eta`, and the
    last axis of its result runs over them.

    Parameters
    ----------
    K : ndarray of shape (n, n)
        A symmetric positive semi-definite matrix.
    y : ndarray of shape (n,)
    trim : bool, default=True
        Treat eigenvalues near round-off as zero. That suits a kernel of low rank. A
        smooth kernel's tiny eigenvalues are real, and matter when the noise is tiny.
    """

    def __init__(self, K: np.ndarray, y: np.ndarray, *, trim: bool = True) -> None:
        self.values, self.vectors = nonnegative_eigh(K, trim=trim)
        self.rotated_y = y @ self.vectors

    def _gains(self, noise_vars: np.ndarray) -> np.ndarray:
        return 1 / (self.values[:, None] + noise_vars)

    def weights(self, noise_vars: np.ndarray) -> np.ndarray:
        r"""Return :math:`(K + \eta I)^{-1} y`, of shape (n, g)."""
        return self.vectors @ (self.rotated_y[:, None] * self._gains(noise_vars))

    def quadratic_form(self, B: np.ndarray, noise_vars: np.ndarray) -> np.ndarray:
        r"""Return :math:`b^\top (K + \eta I)^{-1} b` for each row b of `B`."""
        return (B @ self.vectors) ** 2 @ self._gains(noise_vars)

    def log_marginal_likelihood(self, noise_vars: np.ndarray) -> np.ndarray:
        r"""Return :math:`\log N(y \mid 0, K + \eta I)`, of shape (g,)."""
        gains = self._gains(noise_vars)
        return (np.log(gains / (2 * np.pi)).sum(0) - self.rotated_y**2 @ gains) / 2

    def leave_one_out(self, noise_vars: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        r"""Predict each :math:`y_i` from the other rows, without refitting.

        With :math:`C = K + \eta I`, return the residuals
        :math:`\alpha_i / (C^{-1})_{ii}` and their variances :math:`1 / (C^{-1})_{ii}`,
        both of shape (n, g) (Dubrule 1983).
        """
        variances = 1 / (self.vectors**2 @ self._gains(noise_vars))
        return self.weights(noise_vars) * variances, variances

    def leave_out(self, rows: np.ndarray, noise_vars: np.ndarray) -> np.ndarray:
        r"""Predict some distinct rows F from all the others, without refitting.

        Return the residuals :math:`[(C^{-1})_{FF}]^{-1} \alpha_F`, with a row for
        each of `rows` and a column for each noise variance.
        """
        vectors, residuals = self.vectors[rows], []
        for gains in self._gains(noise_vars).T:
            root, weights = vectors * np.sqrt(gains), vectors @ (gains * self.rotated_y)
            residuals.append(np.linalg.solve(root @ root.T, weights))
        return np.transpose(residuals)
