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
from ..reports import RankTrial, StartTrial, TensorReport
from .algebra import as_terms, common_type, contract
from .doubts import rank_at_the_cap, unsound_fit

# The extension's spelling of rank="auto".
_AUTO_RANK = 0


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
        terms = _core.Terms(self.weights, factors)
        found = _core.project(terms, samples, mode, self.nonnegative, _checks.threads(n_threads))
        return found.scores, found.residuals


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
    options = _checked_options(
        tensor, init, max_iter, tol, random_state, n_threads, refine=refine, nonnegative=nonnegative
    )
    found = _core.decompose(tensor, _checks.integer_or_auto(rank, "rank") or _AUTO_RANK, options)
    result = Decomposition(found.weights, found.factors, _report(found.report), options.nonnegative)
    warn_of(_doubts(result, tensor.shape, options))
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
        tensor = _checks.real(T, "T", 3)
        second_moment = _checks.real(second_moment, "second_moment", 2)
    if isinstance(init, tuple | list) and len(init) == 2 and np.ndim(init[1]) == 2:
        init = (init[0], [init[1]] * 3)
    options = _checked_options(tensor, init, max_iter, tol, random_state, n_threads, refine=refine)
    result = _symmetric(tensor, second_moment, _checks.integer_or_auto(rank, "rank") or _AUTO_RANK, options)
    warn_of(_doubts(result, tensor.shape, options))
    return result


def solve_symmetric(
    T: Array, M: Array, rank: int, *, max_iter: int, tol: float, seed: int, n_threads: int
) -> SymmetricDecomposition:
    """`decompose_symmetric` without checks or warnings, for the models, which judge the result themselves.

    T and its second moment M are float64. `max_iter=0` gives the algebraic answer alone.
    """
    return _symmetric(T, M, rank, _plain_options(max_iter, tol, seed, n_threads))


def solve_general(
    T: Array, rank: int, *, max_iter: int, tol: float, seed: int, n_threads: int
) -> Decomposition:
    """Likewise for `decompose`."""
    found = _core.decompose(T, rank, _plain_options(max_iter, tol, seed, n_threads))
    return Decomposition(found.weights, found.factors, _report(found.report), nonnegative=False)


def _plain_options(max_iter: int, tol: float, seed: int, n_threads: int) -> _core.DecomposeOptions:
    return _core.DecomposeOptions(
        refine=max_iter > 0,
        nonnegative=False,
        init=None,
        max_iter=max_iter,
        tol=tol,
        seed=seed,
        n_threads=n_threads,
    )


def _symmetric(
    tensor: Array, second_moment: Array | None, rank: int, options: _core.DecomposeOptions
) -> SymmetricDecomposition:
    found = _core.decompose_symmetric(tensor, second_moment, rank, options)
    return SymmetricDecomposition(found.weights, found.vectors, _report(found.report))


def _checked_options(
    tensor: Array,
    init: Any,
    max_iter: int,
    tol: float,
    random_state: RandomState,
    n_threads: int | None,
    *,
    refine: bool,
    nonnegative: bool = False,
) -> _core.DecomposeOptions:
    return _core.DecomposeOptions(
        refine=_checks.flag(refine, "refine"),
        nonnegative=_checks.flag(nonnegative, "nonnegative"),
        init=None if init is None else _checked_init(init, tensor),
        max_iter=_checks.integer(max_iter, "max_iter", 0),
        tol=_checks.nonnegative(tol, "tol"),
        seed=_checks.seed(random_state),
        n_threads=_checks.threads(n_threads),
    )


def _checked_init(init: Any, tensor: Array) -> _core.Terms:
    weights, factors = as_terms(init, "init")
    as_complex = tensor.dtype.kind == "c"
    if not as_complex and any(factor.dtype.kind == "c" for factor in factors):
        raise TypeError("init is complex, but T is real; pass T.astype(complex) for a complex fit")
    return _core.Terms(weights, [_checks.computable(factor, as_complex=as_complex) for factor in factors])


def _report(found: _core.CpReport) -> TensorReport:
    return TensorReport(
        converged=found.converged,
        start=found.start,
        n_iter=found.n_iter,
        starts=tuple(StartTrial(trial.start, trial.objective) for trial in found.starts),
        n_moves=found.n_moves,
        relative_error=found.relative_error,
        unique=found.unique,
        core_consistency=found.core_consistency,
        degenerate=found.degenerate,
        complex_only=found.complex_only,
        spectrum=tuple(found.spectrum),
        rank_trials=tuple(map(RankTrial._make, found.rank_trials)),
    )


def _doubts(
    result: Decomposition | SymmetricDecomposition, shape: tuple[int, ...], options: _core.DecomposeOptions
) -> list[str | None]:
    return [
        unsound_fit(result.report, refine=options.refine, max_iter=options.max_iter),
        rank_at_the_cap(result.report, len(result.weights), shape),
    ]
