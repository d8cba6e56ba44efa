"""The first pass over the rows: their moments and ranges, and a sample if rereading is dear."""

from __future__ import annotations

from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ..._messages import option
from ...data import DENSE, ArraySource, Chunk, Source
from ...data.sample import Sample, sample_of
from ..evidence import Evidence
from .columns import Columns
from .covariance import Covariance, covariance_from, is_worth_forming
from .options import MixtureOptions

# The sample shows the search even a component of a tenth of the mean weight, with 40 rows.
SAMPLE_ROWS_A_COMPONENT = 400
# However few the components, it holds enough for rare ones; however wide the rows, it fits in memory.
_LEAST_SAMPLE_ROWS = 20_000
_MOST_SAMPLE_BYTES = 1 << 26
# Many components get half as many rows each, and more memory: 64 rows each for a thousand of 1,024 features.
_LEAST_ROWS_FOR_MANY = 8000
_MOST_BYTES_FOR_MANY = 1 << 29
# Up to this width the whole covariance, of 18 MB, costs less than reading a file or a stream again.
_WIDEST_TO_SAVE_PASSES = 1536
# So many rows show where the middle of a column lies.
_GLANCE_ROWS = 128


def search_sample(options: MixtureOptions, chunk: Chunk, times: int = 1) -> Sample:
    """With `times`, it is that much larger than usual, as far as memory allows."""
    n_features = chunk.rows.shape[1]
    n_rows = SAMPLE_ROWS_A_COMPONENT * options.most
    if options.has_many(n_features):
        n_rows, most_bytes = max(_LEAST_ROWS_FOR_MANY, n_rows // 2), _MOST_BYTES_FOR_MANY
    else:
        n_rows, most_bytes = max(_LEAST_SAMPLE_ROWS, n_rows), _MOST_SAMPLE_BYTES
    return sample_of(chunk, DENSE, min(most_bytes, 8 * times * n_rows * n_features), options.seed)


class _Summary(NamedTuple):
    scatter: _core.Scatter
    sample: Sample | None

    def merge(self, other: _Summary) -> _Summary:
        sample = self.sample and other.sample and self.sample.merge(other.sample)
        return _Summary(_core.merge_scatters(self.scatter, other.scatter), sample)


def _summarise(
    options: MixtureOptions, chunk: Chunk, *, allow_gaps: bool, rereading_is_dear: bool
) -> _Summary:
    n_features = chunk.rows.shape[1]
    saves_passes = rereading_is_dear and n_features <= _WIDEST_TO_SAVE_PASSES
    # Only the route to a few spheres starts from the covariance of all rows.
    is_needed = options.covariance_type == "spherical" and not options.has_many(n_features)
    diagonal = not (is_needed and (saves_passes or is_worth_forming(n_features, options.most)))
    scatter = _core.scatter(
        chunk, diagonal=diagonal, allow_gaps=allow_gaps, rough=options.has_many(n_features)
    )
    return _Summary(scatter, search_sample(options, chunk) if rereading_is_dear else None)


class Survey:
    """Making one takes a pass.

    Attributes:
        lowest, highest: Of each column.
    """

    def __init__(self, source: Source, options: MixtureOptions) -> None:
        self.source = source
        self.options = options
        is_dear = not isinstance(source, ArraySource)
        summarise = partial(
            _summarise, options, allow_gaps=source.form.allows_gaps, rereading_is_dear=is_dear
        )
        self._scatter, self._early_sample = source.reduce(summarise, _Summary.merge)
        if not self._scatter.weight > 0:
            raise ValueError("sample_weight is zero for every row: at least one weight must be positive")
        if source.n_rows < (options.n_components or 1):
            raise ValueError(
                f"{option('n_components')} is {options.n_components}, "
                f"but the data has n_samples={source.n_rows}"
            )
        self.total_weight = self._scatter.weight
        self.lowest = self._scatter.lowest
        self.highest = self._scatter.highest

    @property
    def has_gaps(self) -> bool:
        return self.source.form.allows_gaps and bool(np.isnan(self._scatter.sums).any())

    @cached_property
    def covariance(self) -> Covariance:
        return covariance_from(self._scatter, self.source)

    @cached_property
    def _sample(self) -> Sample:
        draw = partial(search_sample, self.options)
        return self._early_sample or self.source.reduce(draw, Sample.merge)

    @cached_property
    def sample(self) -> Chunk:
        return self._sample.chunk(self.options.n_threads)

    @property
    def sample_is_everything(self) -> bool:
        return self._sample.is_everything

    def larger_sample(self, times: int) -> Chunk | None:
        """One more pass. None if the sample can be no larger."""
        if self.sample_is_everything or self._sample.most_bytes >= _MOST_BYTES_FOR_MANY:
            return None
        drawn = self.source.reduce(partial(search_sample, self.options, times=times), Sample.merge)
        return drawn.chunk(self.options.n_threads)

    def glance(self) -> Array:
        """A few rows from all over the source, which cost next to nothing."""
        rows = self.source.rows if isinstance(self.source, ArraySource) else self.sample.rows
        return np.asarray(rows[:: max(1, len(rows) // _GLANCE_ROWS)], np.float64)

    @cached_property
    def _distinct(self) -> Evidence:
        return Evidence.of(self.sample)

    @cached_property
    def columns(self) -> Columns:
        return Columns(self._distinct.chunk, self.source.columns, self.options.seed)

    @cached_property
    def evidence(self) -> Evidence:
        return self._distinct.as_counts() if self.columns.are_on_a_grid else self._distinct

    @property
    def n_effective(self) -> float:
        """The number of independent, unweighted rows that the whole source is worth."""
        n_left_out = 0 if self.sample_is_everything else self.source.n_rows - len(self.sample.rows)
        return self.evidence.n_rows * (1 + n_left_out / len(self.sample.rows))
