"""Reasons not to trust a mixture. Each check returns what to tell the user, or None."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist

from ..._core import Mixture, MixtureModel
from ..._doubts import is_capped
from ..._messages import option
from ...data import Chunk
from ...reports import MixtureReport
from .algebraic import Estimate
from .spectrum import COUNTING_SLACK, REJECTING_SLACK, CovarianceSpectrum, WithinClusters
from .spheres import variances_of

# With many rows the sampling edge lies so close to the floor that harmless departures would cross it.
_FLAT_FLOOR = 1.1
# Past this relative error in the whitened third moment, planted means are off by about their own spread.
_MOST_RESIDUAL = 0.2
# Components closer than this Jeffreys divergence (means a tenth of a deviation apart) split rows by chance.
_TWIN_DIVERGENCE = 0.01
# Spheres do not suit clusters that have this much of their variance in this few of the directions.
_MOST_VARIANCE = 0.9
_FEW_DIRECTIONS = 0.1
# With this many rows for each of those directions, sampling alone never gathers so much in them.
_ROWS_A_DIRECTION = 30
# The variance within clusters is known in two ways. If they differ by more, it is lost in rounding.
_AGREEMENT = 0.1
# A message names no more columns than fit in a line.
_MOST_NAMED = 8


def contradicted_moments(estimate: Estimate, spectrum: CovarianceSpectrum) -> str | None:
    """For an estimate that no EM follows, which is only as good as the spherical model is true."""
    size = len(estimate.mixture.weights)
    if spectrum.n_varying == 0:
        return None
    floor = spectrum.noise(size)
    signs = []
    if size > 1 and spectrum.values[size - 2] <= spectrum.edge(COUNTING_SLACK) * floor:
        signs.append(f"the covariance shows fewer than {size} affinely independent means")
    if spectrum.values[size - 1] > max(spectrum.edge(REJECTING_SLACK), _FLAT_FLOOR) * floor:
        signs.append("the variance outside the means is not the same in all directions")
    if estimate.residual > _MOST_RESIDUAL:
        signs.append(f"the third moment is fitted with a relative error of {estimate.residual:.2f}")
    if estimate.is_clipped:
        signs.append("a weight or a variance came out impossible")
    return _contradiction(signs)


def contradicted_views(size: int, size_shown: int, residual: float) -> str | None:
    """Likewise for the three-view estimate."""
    signs = []
    if size != size_shown:
        signs.append(f"the correlations between the views would take {size_shown} components")
    if residual > _MOST_RESIDUAL:
        signs.append(f"the third moment is fitted with a relative error of {residual:.2f}")
    return _contradiction(signs)


def _contradiction(signs: list[str]) -> str | None:
    if not signs:
        return None
    return (
        f"The moments contradict their own estimate: {'; '.join(signs)}. "
        f"Change {option('n_components')}, or fit the rows with refine=True."
    )


def unconverged_subspace(size: int, spectrum: CovarianceSpectrum) -> str | None:
    if spectrum.has_converged(size - 1):
        return None
    return "The covariance's leading eigenvectors did not converge. Fit the rows with refine=True."


def unconverged_em(report: MixtureReport) -> str | None:
    if report.converged:
        return None
    return f"EM did not converge in {report.n_iter} steps. Raise {option('max_iter')}."


def unconverged_polish(report: MixtureReport) -> str | None:
    if report.converged:
        return None
    return f"The fit to the moments did not converge in {report.n_iter} steps. Raise {option('max_iter')}."


def worse_than_one_gaussian(log_likelihood: float, of_one: float) -> str | None:
    if log_likelihood >= of_one:
        return None
    return (
        f"The moment estimate is worse than one Gaussian: its mean log-likelihood is {log_likelihood:.4g}, "
        f"against {of_one:.4g}. Use refine=True."
    )


def size_at_the_features(size: int, spectrum: CovarianceSpectrum) -> str | None:
    """One eigenvalue is always a flat floor, so the choice of size ends there whatever the data."""
    if size != spectrum.n_varying:
        return None
    return (
        f"Moments show at most as many components as there are varying features, {size}, and there may be "
        "more. Fit the rows with refine=True."
    )


def size_at_the_views(size: int) -> str:
    return f"These moments can show at most {size} components, and there may be more. Use refine=True."


def size_at_the_cap(size: int, max_components: int, *, is_confirmed: bool) -> str | None:
    if not is_capped(size, max_components, confirmed=is_confirmed):
        return None
    return (
        f"The size chosen, {size}, is at or near max_components={max_components}: "
        "there may be more components, or no Gaussian clusters."
    )


def size_at_the_rows(size: int, most: int, max_components: int) -> str | None:
    """`most` is the largest size that was allowed."""
    if size != most or most in (1, max_components):
        return None
    return f"There are too few rows to try more than {most} components, and there may be more."


def rows_set_aside(n_rows: int, columns: Sequence[str | int]) -> str | None:
    if not n_rows:
        return None
    named = ", ".join(map(repr, columns[:_MOST_NAMED])) + ", ..." * (len(columns) > _MOST_NAMED)
    return (
        f"{n_rows:,} row(s) had no part in the fit, since they lie far from all others"
        f"{f', in column {named}' if named else ''}. They have the lowest log densities."
    )


def unlike_the_mixture() -> str:
    return (
        "The new rows do not look like the mixture, and after fit or load it gains no components. "
        "Fit all the rows again, or use partial_fit from the first batch on."
    )


def empty_components(mixture: Mixture, n_rows: int) -> str | None:
    """Those whose weight rounds to no row."""
    return _without_rows(mixture, int(np.count_nonzero(mixture.weights * n_rows < 0.5)))


def unchosen_components(model: MixtureModel, mixture: Mixture, sample: Chunk) -> str | None:
    """Those that are the likeliest for no row of the search's sample."""
    counts = np.bincount(model.labels(mixture, sample), sample.weights, len(mixture.weights))
    return _without_rows(mixture, int(np.count_nonzero(counts == 0)))


def _without_rows(mixture: Mixture, n_empty: int) -> str | None:
    size = len(mixture.weights)
    if not n_empty:
        return None
    return f"Of the {size} components, {n_empty} would get no row. Lower {option('n_components')}."


def twin_components(mixture: Mixture) -> str | None:
    means = mixture.means
    variances = variances_of(mixture)
    first, second = (variances[indices] for indices in np.triu_indices(len(variances), 1))
    of_means = pdist(means, "sqeuclidean") * (1 / first + 1 / second) / 2
    of_variances = means.shape[1] * (first / second + second / first - 2) / 2
    if not np.any(of_means + of_variances < _TWIN_DIVERGENCE):
        return None
    return f"Some components are copies of one another. Lower {option('n_components')}."


def unsuitable_spheres(mixture: Mixture, within: WithinClusters, spectrum: CovarianceSpectrum) -> str | None:
    """After EM."""
    weights = mixture.weights
    count = min(math.ceil(_FEW_DIRECTIONS * spectrum.n_varying), len(within.values))
    has_rows = spectrum.covariance.n_effective - len(weights) >= _ROWS_A_DIRECTION * count
    fitted_trace = mixture.means.shape[1] * (weights @ variances_of(mixture))
    is_measured = math.isclose(within.trace, fitted_trace, rel_tol=_AGREEMENT)
    if spectrum.n_varying < 2 or not has_rows or not is_measured:
        return None
    fraction = within.values[:count].sum() / within.trace
    if fraction <= _MOST_VARIANCE:
        return None
    return (
        f"The clusters are far from spherical: {fraction:.0%} of the variance within them lies in "
        f"{count} of the {spectrum.n_varying} directions. "
        f"Put the columns in comparable units, or let GaussianMixture choose the {option('covariance_type')}."
    )
