"""From a forest to its leaf matrix W and its kernel, with an adapter per library."""

from leafkernel.leaves.adapt import adapt, unwrap
from leafkernel.leaves.base import LeafIds
from leafkernel.leaves.kernel import (
    LeafKernel,
    forest_weights,
    leaf_kernel,
    leaf_matrix,
)
from leafkernel.leaves.settings import by_position, most_leaves, refittable
from leafkernel.leaves.stochtree import StochtreeColumns, choose_container

__all__ = ["LeafIds", "LeafKernel", "forest_weights", "leaf_kernel", "leaf_matrix"]
