"""Signs that a first row of numbers names the columns, as years or wavelengths do."""

from __future__ import annotations

import numpy as np

from ..._checks import Array

# One row of data in 60 is in order by chance at this width, and one in 12 at the next.
_LEAST_ORDERED = 5
# Fewer rows than this do not show how far a column's values range.
_LEAST_FOR_RANGE = 5


def _is_even(values: Array) -> Array:
    steps = np.diff(values)
    if values.shape[1] < 3:
        return np.asarray((values == np.arange(values.shape[1])).all(axis=1))  # pandas's own 0 and 1
    return np.asarray(np.isclose(steps, steps[:, :1], rtol=1e-3, atol=0).all(axis=1))


def _is_ordered(values: Array) -> Array:
    steps = np.diff(values)
    return ((steps > 0).all(axis=1) | (steps < 0).all(axis=1)) & (values.shape[1] >= _LEAST_ORDERED)


def _is_short_axis(values: Array, decimals: Array) -> Array:
    """Too few to be in order beyond chance, unless they are also round, as years and doses are."""
    is_rising = (np.diff(values) > 0).all(axis=1)
    is_round = (values % 10 == 0).all(axis=1) | ((decimals <= 1) & (values.shape[1] == _LEAST_ORDERED - 1))
    return np.asarray(is_rising & is_round & (values.shape[1] > 2))


def n_signs_of_names(values: Array, decimals: Array) -> int:
    """In how many ways a first row of numbers is unlike the others. `decimals` are each cell's."""
    used = np.isfinite(values[0])
    values, decimals = values[:, used], decimals[:, used].max(axis=1, initial=0)
    if not 0 < len(np.unique(values[0])) == values.shape[1]:  # names would not repeat
        return 0
    n_below = len(values) - 1
    with np.errstate(invalid="ignore", over="ignore"):
        patterns = _is_even(values), _is_ordered(values), _is_short_axis(values, decimals)
        is_axis = any(rows[0] and 2 * rows[1:].sum() < max(1, n_below) for rows in patterns)
        is_rounder = n_below > 0 and (2 * decimals[0] < decimals[1:]).all()
        is_far = n_below >= _LEAST_FOR_RANGE and _is_out_of_range(values[0], values[1:])
    return int(is_axis) + int(is_rounder) + int(is_far)


def _is_out_of_range(row: Array, others: Array) -> bool:
    """By more than the range's own width, in most columns."""
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    is_far = (row < low - (high - low)) | (row > high + (high - low))
    return bool(is_far[high > low].sum() > len(row) / 2)
