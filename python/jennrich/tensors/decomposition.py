"""CP decompositions of three-way tensors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Array, RandomState
from .._doubts import warn_of
from .._messages import option
from ..reports import RankTrial, StartTrial, TensorReport
from .algebra import as_terms, common_type, contract

# Below this relative error a tensor has no term left to find: it is the rounding of a float32.
_EXACT = float(np.finfo(np.float32).eps)
# A singular value that is this many times the next ends the signal, and confirms a rank.
_CLEAR_GAP = 2


@dataclass(eq=False, repr=False)
class Decomposition:
    """A sum of rank-one terms. It unpacks and indexes as TensorLy's `(weights, factors)`.

    Attributes:
        weights: Not negative, and descending.
        factors: Three matrices with unit columns. In the last two, each column's largest entry is real and
            positive, so the first carries the sign. A fit from `init` keeps its order and signs instead.
    """

    weights: Array
    factors: list[Array]
    report: TensorReport
    nonnegative: bool = False

    def terms(self) -> tuple[Array, list[Array]]:
        return self.weights, self.factors

    def __iter__(self) -> Iterator[Any]:
        return iter(self.terms())

    def __getitem__(self, index: int) -> Any:
        return self.terms()[index]

    def __len__(self) -> int:
        return 2

    def __repr__(self) -> str:
        return _describe(self)

    def to_tensor(self) -> Array:
        """The dense tensor."""
        return np.asarray(contract(self))

    def project(
        self, T_new: ArrayLike, mode: int = 0, *, n_threads: int | None = None
    ) -> tuple[Array, Array]:
        """Least-squares scores of new samples, stacked along `mode`, with the other factors held fixed.

        NaN entries are left out, and a non-negative model gives non-negative scores.

        Returns:
            A row of scores for each sample, on the scale of `factors[mode]`, and its residual's norm.
        """
        samples, *factors = common_type(_checks.numeric(T_new, "T_new", 3), *self.factors)
        mode = _checks.integer(mode, "mode", 0, 2)
        return _core.project(
            (self.weights, factors), samples, mode, self.nonnegative, _checks.threads(n_threads)
        )


@dataclass(eq=False, repr=False)
class SymmetricDecomposition:
    """The sum of `weights[i]` times the third outer power of `vectors[:, i]`.

    Attributes:
        weights: Not negative, and descending.
        vectors: d x rank. They have their true scale if a second moment was given, and else unit length.
    """

    weights: Array
    vectors: Array
    report: TensorReport

    def terms(self) -> tuple[Array, list[Array]]:
        return self.weights, [self.vectors] * 3

    def __repr__(self) -> str:
        return _describe(self)

    def to_tensor(self) -> Array:
        """The dense tensor."""
        return np.asarray(contract(self))


def _describe(result: Decomposition | SymmetricDecomposition) -> str:
    weights, factors = result.terms()
    shape = " x ".join(str(len(factor)) for factor in factors)
    error = result.report.relative_error
    return f"<{type(result).__name__}: {shape}, rank {len(weights)}, relative error {error:.3g}>"


def decompose(
    T: ArrayLike,
    rank: int | Literal["auto"] = "auto",
    *,
    refine: bool = True,
    nonnegative: bool = False,
    init: Any = None,
    max_iter: int = 500,
    tol: float = 1e-7,
    random_state: RandomState = 0,
    n_threads: int | None = None,
) -> Decomposition:
    """The least-squares CP decomposition, by Jennrich's algorithm and then damped Gauss-Newton.

    Args:
        T: Real or complex. NaN and masked entries are missing.
        rank: The number of terms. "auto" chooses, and leaves its evidence in the report.
        refine: False gives the algebraic answer alone.
        nonnegative: Keeps every factor entry at or above zero.
        init: A decomposition or `(weights, factors)` to continue from.
        max_iter: The most refining steps on the whole tensor.
        tol: Refinement stops when a step promises less than this share of the squared error.

    Warns:
        FitWarning: If the fit is degenerate, did not converge, or exists only over the complex numbers,
            or if "auto" ends at the highest rank that it tries.
    """
    tensor = _checks.computable(_checks.numeric(T, "T", 3), keep_float32=True)
    nonnegative = _checks.flag(nonnegative, "nonnegative")
    settings = _settings(tensor, refine, nonnegative, init, max_iter, tol, random_state, n_threads)
    weights, factors, facts = _core.decompose(tensor, _checks.integer_or_auto(rank, "rank") or 0, settings)
    result = Decomposition(weights, factors, _report(facts), nonnegative)
    warn_of([_unsound_fit(result.report, refine, max_iter), _rank_at_the_cap(result)])
    return result


def decompose_symmetric(
    T: ArrayLike,
    rank: int | Literal["auto"] = "auto",
    *,
    second_moment: ArrayLike | None = None,
    refine: bool = True,
    init: Any = None,
    max_iter: int = 500,
    tol: float = 1e-7,
    random_state: RandomState = 0,
    n_threads: int | None = None,
) -> SymmetricDecomposition:
    """As `decompose`, with the same vector in all three modes.

    Args:
        second_moment: The sum of `weights[i] * outer(vectors[:, i], vectors[:, i])`. It fixes the vectors'
            scale, which T alone cannot. T is then whitened first, and the report describes the whitened fit.
        init: A symmetric decomposition or `(weights, vectors)` to continue from.
    """
    if second_moment is None:
        tensor = _checks.computable(_checks.numeric(T, "T", 3))
    else:
        tensor, second_moment = _checks.real(T, "T", 3), _checks.real(second_moment, "second_moment", 2)
    if isinstance(init, tuple | list) and len(init) == 2 and np.ndim(init[1]) == 2:
        init = (init[0], [init[1]] * 3)
    settings = _settings(tensor, refine, False, init, max_iter, tol, random_state, n_threads)
    result = solve_symmetric(tensor, second_moment, _checks.integer_or_auto(rank, "rank") or 0, settings)
    warn_of([_unsound_fit(result.report, refine, max_iter), _rank_at_the_cap(result)])
    return result


def solve_symmetric(
    tensor: Array, second_moment: Array | None, rank: int, settings: _core.Settings
) -> SymmetricDecomposition:
    """Without checks or warnings, for the models, which judge the result themselves."""
    weights, vectors, facts = _core.decompose_symmetric(tensor, second_moment, rank, settings)
    return SymmetricDecomposition(weights, vectors, _report(facts))


def _settings(
    tensor: Array,
    refine: bool,
    nonnegative: bool,
    init: Any,
    max_iter: int,
    tol: float,
    random_state: RandomState,
    n_threads: int | None,
) -> _core.Settings:
    if init is not None:
        weights, factors = as_terms(init.terms() if hasattr(init, "terms") else init, "init")
        as_complex = tensor.dtype.kind == "c"
        if not as_complex and any(factor.dtype.kind == "c" for factor in factors):
            raise TypeError("init is complex, but T is real; pass T.astype(complex) for a complex fit")
        init = weights, [_checks.computable(factor, as_complex=as_complex) for factor in factors]
    return _core.Settings(
        _checks.flag(refine, "refine"),
        nonnegative,
        init,
        _checks.integer(max_iter, "max_iter", 0),
        _checks.nonnegative(tol, "tol"),
        _checks.seed(random_state),
        _checks.threads(n_threads),
    )


def _report(facts: dict[str, Any]) -> TensorReport:
    facts["spectrum"] = tuple(facts["spectrum"])
    facts["rank_trials"] = tuple(RankTrial(*trial) for trial in facts["rank_trials"])
    facts["starts"] = tuple(StartTrial(*trial) for trial in facts["starts"])
    return TensorReport(**facts)


def _unsound_fit(report: TensorReport, refine: bool, max_iter: int) -> str | None:
    """Each of these brings on the next, so only the first is named."""
    if report.complex_only:
        return "T has this rank only over the complex numbers. Pass T.astype(complex), or change the rank."
    if report.degenerate:
        return (
            "The fit is degenerate: large terms cancel one another, or hide in gaps. "
            f"Try a lower rank, or {option('nonnegative', True)}."
        )
    if report.converged or not refine:
        return None
    if report.n_iter < max_iter:
        return (
            f"The fit did not converge: it stalled after {report.n_iter} steps. "
            f"Try another {option('random_state')}."
        )
    return (
        f"The fit did not converge in {report.n_iter} steps. Raise {option('max_iter')}, or continue from it."
    )


def _rank_at_the_cap(result: Decomposition | SymmetricDecomposition) -> str | None:
    """The choice of rank goes no higher than the second-longest mode."""
    (weights, factors), report = result.terms(), result.report
    rank, cap = len(weights), sorted(map(len, factors))[1]
    if not report.rank_trials or rank < cap or report.rank_trials[-1].relative_error <= _EXACT:
        return None
    if rank < len(report.spectrum) and report.spectrum[rank - 1] > _CLEAR_GAP * report.spectrum[rank]:
        return None
    return f'The rank chosen, {rank}, is the highest that "auto" tries for this shape. Try a higher rank.'
