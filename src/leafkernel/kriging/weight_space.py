"""Conditioning through the features x features matrix W'W."""

import numpy as np
from scipy.linalg.blas import dtrsm

from leafkernel.kriging.function_space import FunctionSpace
from leafkernel.kriging.spectrum import ROOT_EPS, nonnegative_eigh


class WeightSpace:
    r"""The posterior of :math:`f = Ww` under the prior :math:`w \sim N(0, cI)`.

    With :math:`A = W^\top W + (\sigma^2 / c) I`, the weights have mean
    :math:`A^{-1} W^\top y` and covariance :math:`\sigma^2 A^{-1}`. This is the GP
    with :math:`K = c W W^\top`, at a cost set by the features and not by the rows.
    Zero noise gives the limit, which is the pseudo-inverse answer.

    Parameters
    ----------
    gram : ndarray of shape (p, p)
        :math:`W^\top W`.
    moment : ndarray of shape (p,)
        :math:`W^\top y`, where y has had its prior mean subtracted.
    weight_var : float
        The prior variance :math:`c` of each weight.
    noise_var : float

    Attributes
    ----------
    weights : ndarray of shape (p,)
        The posterior mean of :math:`w`.
    """

    def __init__(
        self, gram: np.ndarray, moment: np.ndarray, weight_var: float, noise_var: float
    ) -> None:
        ratio = noise_var / weight_var
        self.triangular = bool(ratio > ROOT_EPS * gram.diagonal().max())
        if self.triangular:
            space = FunctionSpace(gram, moment, ratio)  # the same solve, of A
            self.weights, self.factor = space.weights, space.factor
            self.factor /= np.sqrt(noise_var)
        else:
            values, vectors = nonnegative_eigh(gram)
            seen = values > 0  # the data say nothing about the other directions
            gain = np.divide(1, values + ratio, out=np.zeros(len(seen)), where=seen)
            self.weights = vectors @ (gain * (moment @ vectors))
            self.factor = vectors * np.where(seen, noise_var * gain, weight_var) ** 0.5

    def whiten(self, W_test: np.ndarray) -> np.ndarray:
        r"""Return :math:`V` with :math:`V^\top V = \sigma^2 W_* A^{-1} W_*^\top`."""
        if self.triangular:
            return dtrsm(1.0, self.factor, W_test.T, lower=1)
        return (W_test @ self.factor).T

    def colour(self, Z: np.ndarray) -> np.ndarray:
        """Turn standard normals of shape (p, k) into draws of w minus its mean."""
        if self.triangular:
            return dtrsm(1.0, self.factor, Z, lower=1, trans_a=1)
        return self.factor @ Z

    def mean(self, W_test: np.ndarray) -> np.ndarray:
        """Return the mean of f, for `W_test` of shape (n_test, p)."""
        return W_test @ self.weights

    def variance(self, W_test: np.ndarray) -> np.ndarray:
        """Return the variance of f, of shape (n_test,)."""
        V = self.whiten(W_test)
        return np.einsum("ij,ij->j", V, V)

    def covariance(self, W_test: np.ndarray) -> np.ndarray:
        """Return the covariance of f, of shape (n_test, n_test)."""
        V = self.whiten(W_test)
        return V.T @ V
