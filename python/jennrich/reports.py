"""What a fit says about itself."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, TypeAlias

Start: TypeAlias = Literal["jennrich", "fallback", "given"]
CovarianceType: TypeAlias = Literal["spherical", "diag", "tied", "full"]


class FitWarning(UserWarning):
    """A result exists, but should not be trusted as it is."""


def _show(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if hasattr(value, "_fields"):
        parts = value._asdict().items()
        return ", ".join(f"{name} {_show(part)}" for name, part in parts if part not in (None, ""))
    if isinstance(value, tuple) and isinstance(value[0], tuple):
        return "\n".join(map(_show, value))
    if isinstance(value, tuple):
        return " ".join(f"{part:.4g}" for part in value[:10]) + (" ..." if len(value) > 10 else "")
    return str(value)


class StartTrial(NamedTuple):
    """
    Attributes:
        objective: What the start had reached when it was dropped, or at the end: a tensor's relative error,
            or the mean log-likelihood of a row or a word. NaN if it was never measured.
        method: How the start was made, where several ways compete.
    """

    start: Start
    objective: float
    method: str = ""


@dataclass(frozen=True)
class Report:
    """
    Attributes:
        converged: Whether the answer was measured to meet the tolerance.
        start: What the answer grew from: the algebraic solution of its own size, the start that was given,
            or a fallback, which is anything else.
        n_iter: The steps of the last refinement, over all of the data.
        starts: Each start that was tried.
        n_moves: The search's accepted moves, from the answer's start to the answer. None only in a result
            from a file that does not record them.
    """

    converged: bool
    start: Start
    n_iter: int
    starts: tuple[StartTrial, ...]
    n_moves: int | None

    def __str__(self) -> str:
        known = {f.name: value for f in fields(self) if (value := getattr(self, f.name)) not in (None, ())}
        width = max(map(len, known)) + 2
        return "\n".join(
            name.ljust(width) + _show(value).replace("\n", "\n" + " " * width)
            for name, value in known.items()
        )


class RankTrial(NamedTuple):
    rank: int
    relative_error: float
    core_consistency: float
    accepted: bool


@dataclass(frozen=True)
class TensorReport(Report):
    """
    Attributes:
        relative_error: The residual's norm over the tensor's, on the observed entries.
        unique: Whether the factors are shown to be the only ones: they meet Jennrich's or Kruskal's
            condition, the fit is sound, every term stands above the noise, and the gaps leave none free.
        core_consistency: Up to 100; low when the rank is too high. NaN beyond the theorem's range.
        degenerate: Whether large terms cancel one another, or hide in the missing entries.
        complex_only: Whether a real tensor has this rank only over the complex numbers.
        spectrum: With `rank="auto"`, the singular values of the unfolding that shows the most directions.
        rank_trials: With `rank="auto"`, the fits that were compared.
    """

    relative_error: float
    unique: bool
    core_consistency: float
    degenerate: bool
    complex_only: bool
    spectrum: tuple[float, ...] = ()
    rank_trials: tuple[RankTrial, ...] = ()


class SizeTrial(NamedTuple):
    n_components: int
    bic: float


class IclTrial(NamedTuple):
    covariance_type: CovarianceType
    n_components: int
    icl: float


@dataclass(frozen=True)
class MixtureReport(Report):
    """
    Attributes:
        n_passes: How often the `n_rows` rows were read.
        eigengap: The covariance's eigenvalue k - 1 over the next. Near 1, the moments cannot see k means.
        anisotropy: The largest variance within clusters over the mean one. Near 1 they are spherical.
        searched: Whether the first start left doubt, so that other starts or moves were tried.
        spectrum: The leading eigenvalues of the covariance for spheres, and otherwise of the correlations.
        size_trials: With `n_components="auto"`, the sizes tried and their BIC on the search's sample.
        icl_trials: Where the ICL chose the size or the type, its best value for each pair that was tried.
        n_set_aside: The rows with gross values, which had no part in the fit.
    """

    n_rows: int
    n_passes: int
    eigengap: float | None
    anisotropy: float | None
    searched: bool
    spectrum: tuple[float, ...]
    size_trials: tuple[SizeTrial, ...] = ()
    icl_trials: tuple[IclTrial, ...] = ()
    n_set_aside: int = 0


@dataclass(frozen=True)
class TopicReport(Report):
    """
    Attributes:
        n_passes: How often the `n_rows` documents were read.
        alpha0: The sum of the prior.
        n_supported: How many of the topics stand above the sampling noise in the second moment.
        spectrum: The leading eigenvalues of the scaled word-pair moment.
        noise_level: A bound on the eigenvalues that sampling noise would give.
    """

    n_rows: int
    n_passes: int
    alpha0: float
    n_supported: int
    spectrum: tuple[float, ...]
    noise_level: float
