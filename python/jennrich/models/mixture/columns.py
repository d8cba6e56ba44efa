"""What each column's own values say about the variances that a component may have."""

from __future__ import annotations

import numpy as np

from ... import _core
from ..._checks import Array
from ..._core import Regularisation
from ...data import Chunk

# Within these deviations, the least variance and the squares of far rows both fit in a float64.
_LEAST_SCALE = 1e-130
_MOST_SCALE = 1e130
_LARGEST = 1e10 * _MOST_SCALE
# A deviation below 1e-12 of the data's own is a few thousand roundings of its values.
_LEAST_VARIANCE = 1e-24
# A constant column gets this part of its squared value. With much less, another value there would swamp the
# digits that tell the components apart.
_CONSTANT_VARIANCE = 1e-6
# A column that others determine is left this part of its local variance. That is the same for every mixture,
# so none gains by it.
_LOCAL_FLOOR = 1e-9
# The local deviation is the span of a typical one of so many equal slices of a column, times this. For a
# Gaussian that is its deviation, and for clusters far apart it is still about their own.
_N_SLICES = 16
_DEVIATIONS_A_SLICE = 5
# Within this factor of the floor, a variance is the floor's doing and not the data's.
_NEAR_FLOOR = 100
# So many rows show a grid that is coarse enough to matter, and how often a value repeats.
_MOST_ROWS = 2000
# Fewer distinct values, evenly spaced, may be so by chance.
_LEAST_GRID_VALUES = 4
# On a grid, most neighbouring values are one step apart, and not two or more.
_ONE_STEP = 1.5
# A value that this part of the distinct rows share is no accident. A component could collapse onto it.
_ATOM_SHARE = 0.2


def bounded(values: Array) -> Array:
    """As float64, and cut off beyond the reach of any mixture, so that no span or its square can overflow."""
    return np.clip(values.astype(np.float64, order="C"), -_LARGEST, _LARGEST)


def least_variances(deviations: Array, means: Array) -> Array:
    """What keeps the likelihood finite even if every component is a point."""
    scales = np.where(deviations != 0, deviations, np.where(means != 0, abs(means), 1))
    for scale in scales[~((scales > _LEAST_SCALE) & (scales < _MOST_SCALE))]:
        raise ValueError(
            f"The data's scale is {scale:.0e}, so its variances would not fit a float64; rescale it"
        )
    return np.where(deviations != 0, _LEAST_VARIANCE, _CONSTANT_VARIANCE) * scales**2


def are_constant(means: Array, variances: Array) -> Array:
    """Which columns had one value in the rows that these components were fitted to."""
    sizes = np.where(means[0] != 0, abs(means[0]), 1)
    is_at_floor = np.sqrt(variances) <= np.sqrt(2 * _CONSTANT_VARIANCE) * sizes
    return np.asarray(((means == means[0]) & is_at_floor).all(axis=0))


class Columns:
    """
    Attributes:
        means, deviations: Of the known cells.
        presence: The part of each column that is known.
        grid_floors: For rounded values, the variance of a deviation of half a step. Any narrower, and a
            component would gain by sitting on one value. Otherwise 0.
    """

    def __init__(self, sample: Chunk, names: tuple[str, ...] | None, seed: int) -> None:
        """`sample` has distinct rows."""
        self._measure(sample, names)
        rows = sample.rows
        if len(rows) > _MOST_ROWS:
            rows = rows[np.random.default_rng(seed).choice(len(rows), _MOST_ROWS, replace=False)]
        ordered = np.sort(bounded(rows.T))
        self._local_deviations = np.minimum(_local_deviations(ordered), self.deviations)
        steps = np.diff(ordered)
        # Without weights or ties, even spacing comes from a design and not from rounding.
        suspects = np.flatnonzero((steps == 0).any(axis=1) | (sample.weights is not None))

        self.grid_floors = np.zeros(len(ordered))
        self._atom_floors = np.zeros(len(ordered))
        if len(suspects) and len(rows) > 1:
            self.grid_floors[suspects] = (_grid_steps(steps[suspects]) / 2) ** 2
            self._atom_floors[suspects] = (_atom_distances(ordered[suspects]) / 2) ** 2
        self._atom_floors[self.grid_floors > 0] = 0  # the grid bounds the gain already
        self.grid_floors = np.minimum(self.grid_floors, self.deviations**2)

    def _measure(self, sample: Chunk, names: tuple[str, ...] | None) -> None:
        whole = _centred(sample)
        self.means, squares = whole.pivot, whole.squares
        known = np.full(len(squares), whole.weight)
        for column in np.flatnonzero(np.isnan(squares)):
            values = sample.rows[:, [column]]
            is_known = ~np.isnan(values[:, 0])
            if not is_known.any():
                name = repr(names[column]) if names else column
                raise ValueError(f"Column {name} has no values, or too few to be found. Leave it out.")
            own = _centred(
                Chunk(values[is_known], None if sample.weights is None else sample.weights[is_known])
            )
            self.means[column], squares[column], known[column] = own.pivot[0], own.squares[0], own.weight
        self.deviations = np.sqrt(squares / known)
        self.presence = known / whole.weight

    @property
    def are_on_a_grid(self) -> bool:
        return bool(np.all((self.grid_floors > 0) | (self.deviations == 0)))

    @property
    def variances(self) -> Array:
        """Positive, even for a constant column."""
        return np.asarray(np.maximum(self.deviations**2, least_variances(self.deviations, self.means)))

    def regularisation(self, *, row_weight: float, ridge: float) -> Regularisation:
        least = least_variances(self.deviations, self.means)
        variances = self.variances
        least = np.maximum(least, _LOCAL_FLOOR * np.maximum(self._local_deviations**2, self._atom_floors))
        return Regularisation(
            variances=variances,
            collapsed=_NEAR_FLOOR * least,
            floors=np.maximum(least, self.grid_floors),
            unrewarded=np.minimum(self._atom_floors, variances),
            row_weight=row_weight,
            ridge=ridge,
        )


def _centred(chunk: Chunk) -> _core.Scatter:
    return _core.centre_scatter(_core.scatter(chunk, diagonal=True, allow_gaps=True))


def _local_deviations(ordered: Array) -> Array:
    """`ordered` has a row for each column, with its gaps last."""
    last_known = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0)
    cuts = np.outer(last_known, np.arange(_N_SLICES + 1)) // _N_SLICES
    spans = np.sort(np.diff(np.take_along_axis(ordered, cuts, axis=1)), axis=1)
    return _DEVIATIONS_A_SLICE * np.nan_to_num(spans[:, _N_SLICES // 2])


def _grid_steps(steps: Array) -> Array:
    """Given the steps between each column's sorted values: the grid's, or 0 if there is none."""
    is_step = steps > 0
    least = np.where(is_step, steps, np.inf).min(axis=1)
    n_steps = is_step.sum(axis=1)
    n_single = (is_step & (steps < _ONE_STEP * least[:, None])).sum(axis=1)
    return np.where((n_steps + 1 >= _LEAST_GRID_VALUES) & (2 * n_single >= n_steps), least, 0)


def _atom_distances(ordered: Array) -> Array:
    """For each column: the mean distance from a value that many rows share to the others, or 0."""
    run = max(1, int(_ATOM_SHARE * ordered.shape[1]))
    starts_a_run = ordered[:, run:] == ordered[:, :-run]
    atoms = ordered[np.arange(len(ordered)), starts_a_run.argmax(axis=1)]
    distances = np.nan_to_num(abs(ordered - atoms[:, None]))
    n_others = np.maximum(np.count_nonzero(distances, axis=1), 1)
    return np.where(starts_a_run.any(axis=1), distances.sum(axis=1) / n_others, 0)
