"""Gross values, such as no-data codes and slips of the finger. One of them would rule every moment.

A value is far if a wide gap parts it from the rest of its column, and few rows share its fate. Far rows are
set aside, unless enough of them lie together to be a cluster.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._checks import Array
from ...data import DENSE, Chunk, Source
from ...data.sample import Sample, sample_of
from .columns import bounded
from .screened import in_slabs
from .survey import Survey

# A gap is wide if it is this many times the span of the rest. Even heavy tails seldom leave one.
WIDE_GAP = 3
# At most this part of the rows can be far, or the next if they repeat a code.
MOST_FAR = 0.05
_MOST_CODED = 0.5
# Among fewer rows, a gap says nothing.
_LEAST_ROWS = 10
# A glance is trusted for the middle of a column, without this part at each end.
_GLANCE_TRIM = 0.1
# A far cluster has at least so many rows, within this part of its distance from the rest.
_LEAST_CLUSTER_ROWS = 10
_CLUSTER_RADIUS = 1 / 3
# One code, or two, repeats exactly. Measurements differ.
_LEAST_CLUSTER_VALUES = 3
# Bounds on the far rows that are kept to look for clusters, and on those tried as a cluster's centre.
_MOST_FAR_BYTES = 1 << 22
_MOST_CENTRES = 100


class Box(NamedTuple):
    low: Array
    high: Array

    def holds(self, values: Array) -> Array:
        """For each row. A gap lies in every box."""
        return np.asarray(~((values < self.low) | (values > self.high)).any(axis=1))

    def widened(self, margins: Array) -> Box:
        return Box(self.low - margins, self.high + margins)


@dataclass(frozen=True)
class Screen:
    """Lets through the rows that lie in a box, in the `columns` that have far values.

    Attributes:
        bulk: It holds all but the far rows.
    """

    columns: Array
    bulk: Box
    clusters: tuple[Box, ...] = ()

    def strays(self, chunk: Chunk) -> Array:
        values = chunk.rows[:, self.columns]
        return np.asarray(~np.logical_or.reduce([box.holds(values) for box in (self.bulk, *self.clusters)]))

    def apply(self, chunk: Chunk) -> Chunk:
        """A stray keeps its place, with no weight and with values that do no harm."""
        is_stray = self.strays(chunk)
        rows = chunk.rows
        if is_stray.any():
            rows = rows.copy()
            rows[np.ix_(is_stray, self.columns)] = self.bulk.low / 2 + self.bulk.high / 2
        return chunk._replace(rows=rows).weighing_only(~is_stray)


def find_screen(survey: Survey) -> Screen | None:
    """None if no value is far."""
    # In spheres, only a value that is far by the measure of the widest column does harm.
    share_a_unit = survey.options.covariance_type == "spherical"
    middle = _middle(_without_codes(bounded(survey.glance())), None, _GLANCE_TRIM)
    spans = np.nan_to_num(middle.high - middle.low)
    least_span = spans.max() if share_a_unit else 0
    suspects = np.flatnonzero(_crossed(middle.widened(WIDE_GAP * np.maximum(spans, least_span)), survey))
    if not len(suspects) or len(survey.sample.rows) < _LEAST_ROWS:
        return None

    sample = survey.sample
    values = bounded(sample.rows[:, suspects])
    uncoded = _without_codes(values)
    is_coded = (np.isnan(uncoded) & ~np.isnan(values)).any(axis=1)
    gap = float(WIDE_GAP)
    while True:
        fences = _fences(values, uncoded, sample.weights, gap, least_span)
        crossed = _crossed(fences, survey, suspects)
        if not crossed.any():
            return None
        screen = Screen(suspects[crossed], Box(fences.low[crossed], fences.high[crossed]))
        strays = screen.strays(sample)
        of_all, without_codes = (
            np.average(each, weights=sample.weights) for each in (strays, strays & ~is_coded)
        )
        if of_all <= _MOST_CODED and without_codes <= max(MOST_FAR, 1 / len(values)):
            return screen
        gap *= 10  # many heavy-tailed columns each lose a few rows: keep only the grossest


def _without_codes(values: Array) -> Array:
    """With gaps for what may be no-data codes: an extreme that repeats, in a column of many values.

    Zero is left alone, since it is more often true.
    """
    steps = np.diff(np.sort(values, axis=0), axis=0)
    is_measured = np.count_nonzero(steps > 0, axis=0) >= _LEAST_ROWS
    for extremes in np.fmin.reduce(values), np.fmax.reduce(values):
        is_extreme = values == extremes
        is_code = is_measured & (extremes != 0) & (np.count_nonzero(is_extreme, axis=0) > 1)
        if is_code.any():
            values = np.where(is_extreme & is_code, np.nan, values)
    return values


def _crossed(fences: Box, survey: Survey, columns: Array | slice = slice(None)) -> Array:
    return (survey.lowest[columns] < fences.low) | (survey.highest[columns] > fences.high)


def _middle(values: Array, weights: Array | None, trim: float) -> Box:
    """Each column without `trim` of its weight, and at least one row, at each end."""
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    is_known = ~np.isnan(ordered)
    passed = np.cumsum(is_known if weights is None else is_known * weights[order], axis=0)
    last_known = np.maximum(is_known.sum(axis=0) - 1, 0)
    low = np.minimum(np.maximum((passed <= trim * passed[-1]).sum(axis=0), 1), last_known)
    high = np.maximum(np.minimum((passed < (1 - trim) * passed[-1]).sum(axis=0), last_known - 1), low)
    columns = np.arange(values.shape[1])
    return Box(ordered[low, columns], ordered[high, columns])


def _fences(values: Array, uncoded: Array, weights: Array | None, gap: float, least_span: float) -> Box:
    """Grows each column's middle until nothing more lies within `gap` of its spans."""
    bulk = _middle(uncoded, weights, MOST_FAR)
    # A column that is mostly one value is measured by its others, if it has enough.
    for column in np.flatnonzero(bulk.low == bulk.high):
        own = values[:, column]
        if len(others := own[abs(own - bulk.low[column]) > 0]) >= _LEAST_ROWS:
            low, high = _middle(others[:, None], None, MOST_FAR)
            bulk.low[column], bulk.high[column] = (
                min(bulk.low[column], low[0]),
                max(bulk.high[column], high[0]),
            )
    while True:
        spans = np.maximum(bulk.high - bulk.low, least_span)
        with np.errstate(over="ignore"):
            fences = bulk.widened(np.where(spans > 0, gap * spans, np.inf))
        is_near = (values >= fences.low) & (values <= fences.high) & (spans > 0)
        grown = Box(
            np.where(is_near, values, bulk.low).min(axis=0), np.where(is_near, values, bulk.high).max(axis=0)
        )
        if np.array_equal(grown, bulk, equal_nan=True):
            return fences
        bulk = grown


class FarRows(NamedTuple):
    """
    Attributes:
        n_rows: Of positive weight.
        sample: Some or all of them.
    """

    n_rows: int
    sample: Sample

    def merge(self, other: FarRows) -> FarRows:
        return FarRows(self.n_rows + other.n_rows, self.sample.merge(other.sample))


def _far_rows_in(screen: Screen, chunk: Chunk) -> FarRows:
    far = chunk._replace(rows=chunk.rows[:, screen.columns]).weighing_only(screen.strays(chunk))
    assert far.weights is not None
    return FarRows(int(np.count_nonzero(far.weights)), sample_of(far, DENSE, _MOST_FAR_BYTES, seed=0))


def far_rows(source: Source, screen: Screen) -> FarRows:
    """One pass."""
    return source.reduce(partial(in_slabs, partial(_far_rows_in, screen), FarRows.merge), FarRows.merge)


def with_clusters(screen: Screen, far: FarRows) -> tuple[Screen, int]:
    """The screen that lets far clusters through too, and how many far rows it still sets aside."""
    values = bounded(far.sample.chunk(0).rows)
    n_sampled = len(values)
    low, high = screen.bulk
    centre, widths = low / 2 + high / 2, high / 2 - low / 2
    clusters = []
    untried = np.ones(len(values), bool)
    for _ in range(_MOST_CENTRES):
        if not untried.any():
            break
        leader = np.where(np.isnan(row := values[untried.argmax()]), centre, row)
        with np.errstate(over="ignore", invalid="ignore"):
            distances = abs(leader - centre) / widths
            box = Box(leader, leader).widened(_CLUSTER_RADIUS * distances.max() * widths)
        inside = box.holds(values)
        untried[untried.argmax()] = False
        untried &= ~inside
        n_values = len(np.unique(values[inside, distances.argmax()]))
        if inside.sum() >= _LEAST_CLUSTER_ROWS and n_values >= _LEAST_CLUSTER_VALUES:
            clusters.append(box)
            values, untried = values[~inside], untried[~inside]
    return replace(screen, clusters=tuple(clusters)), round(far.n_rows * len(values) / max(n_sampled, 1))
