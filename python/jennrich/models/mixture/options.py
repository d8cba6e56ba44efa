"""The estimator's parameters, once they have been checked."""

from __future__ import annotations

from dataclasses import dataclass

from ..._checks import Array
from ...reports import CovarianceType

# Up to this many components, a search in which every row meets every component is affordable.
_MOST_SEARCHED_THOROUGHLY = 64
# In wide rows it is dearer, and from this many components on, most are out of any one row's reach.
WIDE = 32
_MANY_IF_WIDE = 20
# Other shapes have no quick search of their own, so they keep the thorough one while their means have fewer
# entries than this.
_MOST_SHAPED_MEANS = 8000


@dataclass(frozen=True)
class MixtureOptions:
    """None stands for "auto", and zero threads for all.

    Attributes:
        shared: Whether spherical components have one variance.
        ridge: What is added to every variance.
        n_seeded_starts: The starts from random rows that are to compete.
    """

    n_components: int | None
    max_components: int
    covariance_type: CovarianceType | None
    refine: bool
    means_init: Array | None
    max_iter: int
    tol: float | None
    seed: int
    n_threads: int
    shared: bool = False
    weights_init: Array | None = None
    precisions_init: Array | None = None
    ridge: float = 0.0
    n_seeded_starts: int = 0

    @property
    def most(self) -> int:
        """The largest size that the answer may have."""
        return self.n_components or self.max_components

    @property
    def is_tuned(self) -> bool:
        """Whether it has a setting that the route for plain spheres lacks."""
        has_shapes = self.weights_init is not None or self.precisions_init is not None
        return has_shapes or self.ridge > 0 or self.n_seeded_starts > 0

    def has_many(self, n_features: int) -> bool:
        """Whether the components are so many that the fit must go another way."""
        is_wide = n_features >= WIDE and (self.n_components or 0) >= _MANY_IF_WIDE
        if self.covariance_type != "spherical":
            is_wide &= self.most * n_features > _MOST_SHAPED_MEANS
        return self.refine and (is_wide or self.most > _MOST_SEARCHED_THOROUGHLY)
