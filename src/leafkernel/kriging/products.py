"""Products of matrices of zeros and ones, dense or sparse by cost.

Both products are counts. float32 holds counts below 2**24 exactly, so the dense
products run in single precision and lose nothing.
"""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from leafkernel.runtime import blocks

# BLAS does about this many multiply-adds in the time that SciPy's sparse product
# takes for one.
SPARSE_COST = 250
MAX_DENSE_ENTRIES = 2**27  # half a gigabyte


class Design:
    """W for some rows: n rows of p zeros and ones, with m ones in each.

    Its blocks are made when asked for, by the `dense` and `sparse` of `leaves`.
    """

    def __init__(self, leaves: Any, X: Any) -> None:
        self.leaves, self.X = leaves, X.iloc if hasattr(X, "iloc") else X
        self.n, self.p, self.m = X.shape[0], leaves.n_leaves, leaves.n_trees

    def dense(self, rows: slice = slice(None)) -> np.ndarray:
        return self.leaves.dense(self.X[rows])

    def sparse(self, rows: slice = slice(None)) -> csr_array:
        return self.leaves.sparse(self.X[rows])


def inner_products(W: csr_array, V: csr_array, scale: float = 1.0) -> np.ndarray:
    """Return ``W @ V.T / scale`` as a dense array."""
    (n, p), n_other = W.shape, V.shape[0]
    pairs = np.bincount(W.indices, minlength=p) @ np.bincount(V.indices, minlength=p)
    out = np.zeros((n, n_other))
    if n * n_other * p > SPARSE_COST * pairs or n_other * p > MAX_DENSE_ENTRIES:
        VT = V.T.tocsr()
        for rows in blocks(n, n_other):
            product = W[rows] @ VT
            product.data /= scale
            product.toarray(out=out[rows])
        return out
    B, symmetric = V.astype(np.float32).toarray(), V is W
    for rows in blocks(n, max(p, 2 * n_other)):
        A = B[rows] if symmetric else W[rows].astype(np.float32).toarray()
        first = rows.start if symmetric else 0  # the lower triangle is mirrored
        np.divide(A @ B[first:].T, scale, out=out[rows, first:], dtype=float)
        if first:
            out[rows, :first] = out[:first, rows].T
    return out


def moments(W: Design, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return W'W and W'y, summed over blocks of rows so that W is never held whole."""
    dense, first = W.p**2 < SPARSE_COST * W.m**2, W.leaves.first
    rest = np.delete(np.arange(W.p), first if dense else [])
    gram, moment = np.zeros((len(rest), len(rest))), np.zeros(W.p)
    for rows in blocks(W.n, min(W.p, 1024) if dense else 3 * W.m):
        V: Any = W.dense(rows) if dense else W.sparse(rows)
        moment += np.einsum("ij,i->j", V, y[rows]) if dense else V.T @ y[rows]
        if dense:
            kept = V.T[rest]
            gram += kept @ kept.T
            continue
        # Count the pairs of each row's t-th one with its later ones: half of all pairs.
        ones = np.ascontiguousarray(V.indices.reshape(-1, W.m).T, np.intp)
        for t, own in enumerate(ones):
            part = gram[own.min() : own.max() + 1].reshape(-1)
            pairs = (own - own.min()) * W.p + ones[t:]
            part += np.bincount(pairs.ravel(), minlength=part.size)
    if not dense:
        return gram + np.triu(gram, 1).T, moment
    # A tree's first column is 1 minus the sum of its others, so it needed no product.
    counts = np.bincount(rest, gram.diagonal(), W.p).astype(float)
    (full := np.zeros((W.p, W.p)))[np.ix_(rest, rest)] = gram
    full[first] = counts - np.add.reduceat(full, first)
    counts[first] = W.n - np.add.reduceat(counts, first)
    full[:, first] = counts[:, None] - np.add.reduceat(full, first, axis=1)
    return full, moment
