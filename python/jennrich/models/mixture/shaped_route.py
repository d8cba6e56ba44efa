"""The route to a mixture of any covariance type: starts compete on a sample, and the types after them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._core import Mixture, MixtureModel
from ...reports import CovarianceType, IclTrial
from .. import em
from ..em import Candidate
from ..evidence import Evidence
from ..search import Search
from ..size import SizeChoice
from . import shapes
from .given import given_start
from .many import tiling_tolerance
from .solution import Solution, finish_on_sample, tolerance
from .starts import Starts
from .survey import SAMPLE_ROWS_A_COMPONENT, Survey

# A search for a given size needs no more rows than this, or than its components do.
_LEAST_SEARCH_ROWS = 2500
# A component with a matrix needs so many for each column, to show where it should be cut.
_ROWS_A_COLUMN = 20
# A covariance matrix is worth trying only with a row for every two of its entries.
_ENTRIES_A_ROW = 2


@dataclass(frozen=True)
class _Entrant:
    """The best mixture of one type."""

    kind: CovarianceType
    best: Candidate[Mixture]
    search: Search[Mixture]
    sizes: SizeChoice[Mixture]

    @property
    def criterion(self) -> float:
        return self.sizes.criterion(self.best)


class ShapedRoute:
    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.options = options = survey.options
        self.starts = Starts(survey.evidence, survey.columns, options)
        self._has_many = options.has_many(survey.source.n_features)
        self._evidence = survey.evidence
        if options.n_components is not None and not self._has_many:
            n_each = SAMPLE_ROWS_A_COMPONENT
            if options.covariance_type != "diag":
                n_each = max(n_each, _ROWS_A_COLUMN * survey.source.n_features)
            n_rows = max(_LEAST_SEARCH_ROWS, n_each * options.n_components)
            self._evidence = survey.evidence.thinned(n_rows, options.seed)

    def solve(self) -> Solution:
        survey, options = self.survey, self.options
        entrants = list(self._entrants())
        winner = min(entrants, key=lambda entrant: entrant.criterion) if len(entrants) > 1 else entrants[0]

        if self._evidence is not survey.evidence and options.means_init is None:
            winner = self._on_whole_sample(winner)

        model = self._model(winner.kind, survey.total_weight / survey.n_effective)
        answer, tol = self._on_all_rows(model, winner.best)
        chose_size = options.n_components is None
        return Solution(
            answer,
            model,
            winner.kind,
            tol,
            searched=winner.search.has_searched,
            sample=survey.evidence.chunk,
            losers=tuple(winner.search.losers),
            size_trials=winner.sizes.trials if chose_size else (),
            icl_trials=tuple(
                IclTrial(entrant.kind, *trial)
                for entrant in entrants
                for trial in sorted(entrant.sizes.least_criteria.items())
            ),
            most_tried=winner.sizes.most if chose_size else None,
        )

    def _on_whole_sample(self, entrant: _Entrant) -> _Entrant:
        """Clusters that overlap may show only with more rows than the starts competed on."""
        search = self._search(entrant.kind, self.survey.evidence)
        search.losers, search.has_searched = entrant.search.losers, entrant.search.has_searched
        best = search.refine(entrant.best.restarted(entrant.best.parameters))
        return replace(
            entrant, best=best if search.is_beyond_doubt(best) else search.swap(best), search=search
        )

    def _on_all_rows(self, model: MixtureModel, best: Candidate[Mixture]) -> tuple[Candidate[Mixture], float]:
        """Also returns the tolerance."""
        survey, options = self.survey, self.options
        if self._has_many:
            tol = options.tol
            if tol is None:
                tol = tiling_tolerance(model, best.parameters, self._evidence.chunk, survey.n_effective)
            best = best if survey.sample_is_everything else best.restarted(best.parameters)
            best = em.by_passes(model, survey.source, best, options.max_iter, tol, to_optimum=False)
            return replace(best, misfit=0), tol  # in a tiling, implausible rows are the tails

        tol = tolerance(survey, model, model.size(best.parameters), survey.n_effective)
        best = finish_on_sample(survey, model, best, tol)
        return em.by_passes(model, survey.source, best, options.max_iter, tol), tol

    # The types

    def _entrants(self) -> Iterator[_Entrant]:
        """Spheres are left out of the choice, since they depend on the columns' units."""
        if self.options.covariance_type is not None:
            yield self._enter(self.options.covariance_type, self.options.most)
            return
        diagonal = self._enter("diag", self.options.most)
        yield diagonal
        if self._is_plainly_diagonal(diagonal):
            return
        leader = diagonal
        for kind in ("tied", "full"):
            if (most := self._most_supported(kind)) >= (self.options.n_components or 1):
                entrant = self._enter(kind, most, leader)
                leader = min(leader, entrant, key=lambda each: each.criterion)
                yield entrant

    def _most_supported(self, kind: CovarianceType) -> int:
        """The largest size whose covariance matrices the rows can support. 0 if there is none."""
        n_features = self.survey.source.n_features
        n_rows = self._evidence.n_rows
        rows_each = max(n_features * (n_features + 1) / 2 / _ENTRIES_A_ROW, 2 * (n_features + 1))
        n_matrices = math.floor(n_rows / rows_each)
        if kind == "tied":
            return self.options.most if n_matrices else 0
        return min(n_matrices, self.options.most) if n_features > 1 else 0

    def _is_plainly_diagonal(self, diagonal: _Entrant) -> bool:
        """Whether the rows are only as correlated within its components as chance makes them."""
        search, best = diagonal.search, diagonal.best
        if not self._most_supported("tied") or not search.has_ample_rows(search.size(best)):
            return False
        pooled = self._search("tied", self._evidence).refine(self._converted(diagonal, "tied"), 1).parameters
        covariance = shapes.covariances_of("tied", pooled)
        roots = shapes.precision_roots_of("tied", pooled)
        gain = np.log(np.sqrt(np.diag(covariance)) * np.diag(roots)).sum()
        return search.is_chance(gain, math.comb(search.n_features, 2)) and (
            self._has_many or search.is_beyond_doubt(best)
        )

    def _converted(self, entrant: _Entrant, kind: CovarianceType) -> Candidate[Mixture]:
        return entrant.best.restarted(shapes.converted(entrant.best.parameters, entrant.kind, kind))

    # One type

    def _enter(self, kind: CovarianceType, most: int, leader: _Entrant | None = None) -> _Entrant:
        search = self._search(kind, self._evidence)
        sizes = SizeChoice(search, most, by_icl=True, n_all=self.survey.n_effective)
        if self.options.means_init is not None:
            best = search.refine(
                given_start(self.options, kind, self.options.means_init, self.starts.variances), 1
            )
        elif self._has_many and self.options.n_components is not None:
            best = search.first_among(self._starts_for_many(kind, self.options.n_components, leader))
        elif self.options.n_components is not None:
            best = search.best_of(
                self._starts(search, kind, self.options.n_components, leader), mend=kind == "diag"
            )
        else:
            best = self._choose_size(search, sizes, kind, leader)
        return _Entrant(kind, best, search, sizes)

    def _starts(
        self, search: Search[Mixture], kind: CovarianceType, size: int, leader: _Entrant | None
    ) -> Iterator[Candidate[Mixture]]:
        """Each is made only if those before it leave room for a better one."""
        if size == 1:
            yield self.starts.single(kind)
            return
        if leader is not None and leader.search.size(leader.best) == size:
            yield self._converted(leader, kind)
        if (algebraic := self.starts.three_views(kind, size)) is not None:
            yield algebraic
        yield self.starts.spheres(kind, size, self._evidence)
        yield search.grow(search.refine(self.starts.single(kind), 1), size)
        for _ in range(self.options.n_seeded_starts):
            yield self.starts.seeds(kind, size)

    def _starts_for_many(
        self, kind: CovarianceType, size: int, leader: _Entrant | None
    ) -> Iterator[Candidate[Mixture]]:
        """The search for spheres is the only one that so many can afford."""
        if leader is not None:
            yield self._converted(leader, kind)
            return
        if (algebraic := self.starts.three_views(kind, size)) is not None:
            yield algebraic
        yield self.starts.spheres(kind, size, self._evidence)

    def _choose_size(
        self,
        search: Search[Mixture],
        sizes: SizeChoice[Mixture],
        kind: CovarianceType,
        leader: _Entrant | None,
    ) -> Candidate[Mixture]:
        firsts = [self.starts.single(kind)]
        if leader is not None and leader.search.size(leader.best) <= sizes.most:
            firsts.append(self._converted(leader, kind))
        if kind == "diag":
            algebraic = self.starts.three_views(kind, min(self.starts.size_shown(), sizes.most))
            firsts += [] if algebraic is None else [algebraic]
        return sizes.choose(sizes.best_of(firsts), all_needed=False)

    def _search(self, kind: CovarianceType, evidence: Evidence) -> Search[Mixture]:
        model = self._model(kind, evidence.total_weight / evidence.n_rows)
        tol = 0.0
        if self._has_many and self.options.n_components is not None:
            n_parameters = model.n_parameters(self.options.n_components, self.survey.source.n_features)
            tol = em.estimation_loss(n_parameters, evidence.n_rows) / 2
        return Search(model, evidence, self.options.seed, tol)

    def _model(self, kind: CovarianceType, row_weight: float) -> MixtureModel:
        regularisation = self.survey.columns.regularisation(row_weight=row_weight, ridge=self.options.ridge)
        return shapes.model_of(kind, regularisation)
