"""`partial_fit`: incremental EM, in which the mixture itself stands for the sums of the rows before.

That alone could never undo a start from a few unrepresentative rows. So a fit that begins here also keeps a
sample, and is solved afresh from it whenever the rows have doubled or no longer look like the mixture.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ... import _core
from ..._checks import Array
from ..._core import Expectation, Mixture, MixtureModel
from ...data import ArraySource, Chunk, Source, add
from ...data.sample import Sample
from ...reports import CovarianceType
from .. import em
from ..em import Candidate
from . import doubts, shapes
from .columns import are_constant
from .fitting import COST_OF_SETTING_ASIDE, fit_rows
from .options import MixtureOptions
from .outcome import Outcome
from .strays import WIDE_GAP, Box, Screen
from .survey import search_sample

# The sample is searched again when new rows have had this much less log-likelihood than the mixture promised:
# some for each row so far, and some standard errors of their total.
_SURPRISE_A_ROW = 0.01
_SURPRISE_ERRORS = 4
# A component's rows lie within this many deviations of its mean.
_REACH = 4
# A gross row costs a mixture no more than this log density for each feature, or it alone would judge.
_MOST_SHORTFALL = 50
# No variance falls below this part of the narrowest that its column has had, in one step.
_LEAST_NARROWING = 1e-3


@dataclass(frozen=True)
class Memory:
    """
    Attributes:
        n_searched: How many rows there had been at the last search.
        surprise: What the log-likelihood of later rows has lacked.
    """

    sample: Sample | None = None
    n_searched: int = 0
    surprise: float = 0.0


class _Batch(NamedTuple):
    """What one pass learns of new rows. Without a mixture so far, it has no expectation."""

    weight: float
    sample: Sample | None
    expectation: Expectation | None = None
    n_strays: int = 0

    def merge(self, other: _Batch) -> _Batch:
        return _Batch(
            self.weight + other.weight,
            self.sample and other.sample and self.sample.merge(other.sample),
            self.expectation and add(self.expectation, other.expectation),
            self.n_strays + other.n_strays,
        )


class _Step:
    """One step of EM from the mixture so far."""

    def __init__(self, last: Outcome, ridge: float) -> None:
        self.last = last
        self.mixture = mixture = last.answer.parameters
        self.covariances = shapes.covariances_of(last.kind, mixture)
        self.variances = shapes.variances_of(last.kind, self.covariances, mixture.means.shape)
        self._ridge = ridge
        self.scoring = shapes.model_of(last.kind)

        reaches = _REACH * np.sqrt(self.variances)
        bulk = Box((mixture.means - reaches).min(axis=0), (mixture.means + reaches).max(axis=0))
        spans = bulk.high - bulk.low
        # A column that has been constant has no measure of what is far.
        varying = np.flatnonzero(~are_constant(mixture.means, self.variances))
        self.screen = Screen(
            varying, Box(bulk.low[varying], bulk.high[varying]).widened(WIDE_GAP * spans[varying])
        )

    def surprise(self, batch: _Batch, n_rows: int) -> float:
        """The log-likelihood that so many new rows lack of what the mixture promised."""
        new = batch.expectation
        assert new is not None
        weight = new.counts.sum()
        shortfall = self.last.answer.lower_bound - new.log_likelihood / weight if weight > 0 else 0
        return float(n_rows * shortfall + batch.n_strays * COST_OF_SETTING_ASIDE)

    def take(self, batch: _Batch, n_rows: int, options: MixtureOptions) -> Outcome:
        last, new = self.last, batch.expectation
        assert new is not None
        added = float(new.counts.sum())
        total = last.total_weight + added
        model = self._model(ridge=self._ridge * added / total)
        counts = last.total_weight * self.mixture.weights
        past = Expectation(
            last.total_weight * last.answer.lower_bound,
            counts,
            _sums(last.kind, counts, self.covariances, self.mixture),
            0.0,
        )
        step = model.maximisation(self.mixture, add(past, new))
        size, n_features = self.mixture.means.shape
        tol = options.tol or em.tolerance(model.n_parameters(size, n_features), n_features, n_rows)
        report = replace(
            last.report,
            n_rows=n_rows,
            n_passes=1,
            n_iter=1,
            converged=abs(step.gain) < tol,
            n_set_aside=last.report.n_set_aside + batch.n_strays,
        )
        answer = Candidate(step.parameters, last.answer.start, step.lower_bound)
        return Outcome(answer, last.kind, total, report, [doubts.rows_set_aside(batch.n_strays, ())])

    def _model(self, ridge: float) -> MixtureModel:
        """The covariances have been shrunk and given their ridge already, so only the new rows need one."""
        floors = _LEAST_NARROWING * self.variances.min(axis=0)
        no_shrinking = self.last.total_weight * np.finfo(float).eps
        return shapes.model_of(
            self.last.kind, _core.Regularisation(floors, floors, floors, floors, no_shrinking, ridge)
        )


def _sums(kind: CovarianceType, counts: Array, covariances: Array, mixture: Mixture) -> Array:
    """Those that rows would give which have exactly the mixture's moments, as its family lays them out."""
    shifts = np.zeros(mixture.means.shape)
    if kind in ("spherical", "diag"):
        return np.hstack([shifts, counts[:, None] * mixture.dispersions]).ravel()
    scatters = covariances * (counts.sum() if kind == "tied" else counts[:, None, None])
    return np.concatenate([shifts.ravel(), scatters.ravel()])


def _summarise(step: _Step | None, options: MixtureOptions | None, n_before: int, chunk: Chunk) -> _Batch:
    """With `options`, it draws a sample."""
    _core.scatter(chunk, diagonal=True, allow_gaps=True)  # refuses a bad value by its place in the batch
    weights = np.ones(len(chunk.rows)) if chunk.weights is None else chunk.weights
    sample = None
    if options is not None:
        # Weights throughout, since a later batch may have some. A copy, since the caller may reuse its array.
        placed = chunk._replace(
            rows=chunk.rows.copy(), weights=weights.copy(), position=n_before + chunk.position
        )
        sample = search_sample(options, placed)
    if step is None:
        return _Batch(float(weights.sum()), sample)
    screened = step.screen.apply(chunk)
    n_strays = int(np.count_nonzero(screened.weights != weights))
    return _Batch(float(weights.sum()), sample, step.scoring.expectation(step.mixture, screened), n_strays)


def continued(
    last: Outcome | None, memory: Memory | None, source: Source, options: MixtureOptions
) -> tuple[Outcome, Memory | None]:
    """Both are new objects, so a call that fails changes nothing."""
    step = None if last is None else _Step(last, options.ridge)
    n_before = 0 if last is None else last.report.n_rows
    batch = source.reduce(partial(_summarise, step, options if memory else None, n_before), _Batch.merge)
    n_rows = n_before + source.n_rows
    if memory is None:
        assert step is not None
        stepped = step.take(batch, n_rows, options)
        if _is_surprising(step.surprise(batch, source.n_rows), n_rows, source.n_features):
            stepped.doubts.append(doubts.unlike_the_mixture())
        return stepped, None

    assert batch.sample is not None
    sample = batch.sample if memory.sample is None else memory.sample.merge(batch.sample)
    if step is not None and n_rows < 2 * memory.n_searched:
        surprise = max(0, memory.surprise + step.surprise(batch, source.n_rows))
        if not _is_surprising(surprise, n_rows, source.n_features):
            return step.take(batch, n_rows, options), Memory(sample, memory.n_searched, surprise)

    chunk = sample.chunk(options.n_threads)
    fresh = fit_rows(ArraySource(source.form, options.n_threads, False, chunk.rows, chunk.weights), options)
    fresh = fresh.in_descending_weight()._replace(report=replace(fresh.report, n_rows=n_rows, n_passes=1))
    if not sample.is_everything:  # its weights only estimate the total
        fresh = fresh._replace(total_weight=batch.weight + (last.total_weight if last else 0))
    if step is not None and not sample.is_everything:
        stepped = step.take(batch, n_rows, options)
        if not _is_improvement(fresh, stepped, chunk):
            return stepped, Memory(sample, n_rows)
    return fresh, Memory(sample, n_rows)


def _is_surprising(surprise: float, n_rows: int, n_features: int) -> bool:
    return surprise > _SURPRISE_A_ROW * n_rows + _SURPRISE_ERRORS * math.sqrt(n_rows * n_features)


def _is_improvement(fresh: Outcome, stepped: Outcome, sample: Chunk) -> bool:
    """The stepped mixture has seen more rows, so the sample's own must win by more than chance."""
    n_rows, n_features = sample.rows.shape
    scores, sizes = [], []
    for outcome in fresh, stepped:
        model = shapes.model_of(outcome.kind)
        mixture = shapes.for_scoring(outcome.kind, outcome.answer.parameters)
        densities = np.maximum(
            model.log_densities(mixture, sample), stepped.answer.lower_bound - _MOST_SHORTFALL * n_features
        )
        scores.append(np.average(densities, weights=sample.weights))
        sizes.append(model.n_parameters(len(mixture.weights), n_features))
    return bool(sizes[0] < sizes[1] or (scores[0] - scores[1]) * n_rows > sizes[0])
