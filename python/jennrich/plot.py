"""Pictures of results. Each is a matplotlib figure: show it in a notebook, or call `savefig`."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from .models.catalogue import entry_of
from .tensors.decomposition import Decomposition, SymmetricDecomposition

__all__ = ["factors", "mixture", "spectrum", "topics"]

_MOST_POINTS = 20_000


def _grid(n_rows: int, n_columns: int, width: float, height: float) -> tuple[Any, Any]:
    matplotlib = _checks.optional_module("matplotlib.figure", "plot")
    figure = matplotlib.Figure(figsize=(width * n_columns, height * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False).ravel()
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def factors(result: Decomposition | SymmetricDecomposition) -> Any:
    """A panel for each mode, with a line for each term. Complex loadings are shown by their magnitude."""
    weights, matrices = result.terms()
    matrices = matrices[:1] if isinstance(result, SymmetricDecomposition) else matrices
    figure, axes = _grid(1, len(matrices), 4.5 if len(matrices) > 1 else 7, 3.5)
    for mode, (panel, matrix) in enumerate(zip(axes, matrices, strict=True)):
        is_complex = np.iscomplexobj(matrix)
        lines = panel.plot(
            abs(matrix) if is_complex else matrix, marker="o" if len(matrix) <= 20 else "", markersize=4
        )
        panel.set(
            xlabel=f"index in mode {mode}", ylabel=("|loading|" if is_complex else "loading") * (mode == 0)
        )
        panel.xaxis.get_major_locator().set_params(integer=True)
    labels = [f"{term}: {weight:.3g}" for term, weight in enumerate(weights[:10])]
    figure.legend(lines[:10], labels, title="term: weight", loc="outside right upper", frameon=False)
    return figure


def spectrum(result: Any) -> Any:
    """The values behind the size of a fitted model, or of a decomposition with `rank="auto"`."""
    if entry := entry_of(result):
        report, size = result.report_, result.n_components_
        n_used, noise_level, quantity = entry.n_directions(result), entry.noise_level(result), "eigenvalue"
    else:
        report, size = result.report, len(result.weights)
        n_used, noise_level, quantity = size, 0.0, "singular value"
    values = np.array([value for value in report.spectrum if value > 0])[: max(30, 3 * size)]
    if not len(values):
        raise ValueError('This result has no spectrum. A decomposition has one only with rank="auto".')
    figure, (panel,) = _grid(1, 1, 6, 4)
    numbers = np.arange(1, len(values) + 1)
    panel.semilogy(numbers[:n_used], values[:n_used], "o", label=f"used by the {size} components")
    if len(values) > n_used:
        panel.semilogy(
            numbers[n_used:], values[n_used:], "o", color="0.6", fillstyle="none", label="left out"
        )
    if noise_level:
        panel.axhline(noise_level, color="0.3", linestyle="--", label="sampling noise")
    panel.set(xlabel="number", ylabel=quantity)
    panel.xaxis.get_major_locator().set_params(integer=True)
    panel.legend(frameon=False)
    return figure


def mixture(model: Any, X: ArrayLike | None = None) -> Any:
    """The components, as ellipses of two deviations, in the plane where their means spread most.

    Unless they are spherical, each column is measured in its deviation within the components. Rows of `X` are
    coloured by component. Of many rows, an evenly spaced 20,000 are shown, and a row with a gap is not.
    """
    from .models.mixture import shapes

    kind = model._kind
    centre = model.weights_ @ model.means_
    offsets = model.means_ - centre
    units = np.sqrt(model.weights_ @ shapes.variances_of(kind, model.covariances_, offsets.shape))
    units = np.ones_like(units) if kind == "spherical" else units
    weighted = offsets / units * np.sqrt(model.weights_)[:, None]
    _, _, axes = np.linalg.svd(weighted, full_matrices=len(offsets) < 2)
    directions = axes[:2] / units
    plane = np.zeros((len(centre), 2))
    plane[:, : len(directions)] = directions.T
    figure, (panel,) = _grid(1, 1, 6, 6)
    if X is not None:
        rows = _checks.numeric(X, "X", 2)
        rows = rows[:: max(1, -(-len(rows) // _MOST_POINTS))]
        labels = model.predict(lambda: iter([rows]))
        panel.scatter(
            *((rows - centre) @ plane).T,
            c=labels % 10,
            cmap="tab10",
            vmin=-0.5,
            vmax=9.5,
            s=6,
            alpha=0.4,
            linewidths=0,
        )
    angles = np.linspace(0, 2 * np.pi, 80)
    roots = shapes.covariance_roots(kind, model.covariances_, len(offsets))
    for j, ((x, y), root) in enumerate(zip(offsets @ plane, roots, strict=True)):
        in_plane = plane.T @ root if np.ndim(root) == 2 else plane.T * root
        variances, principal = np.linalg.eigh(in_plane @ in_plane.T)
        outline = 2 * principal * np.sqrt(np.maximum(variances, 0)) @ [np.cos(angles), np.sin(angles)]
        panel.plot(x + outline[0], y + outline[1], color=f"C{j % 10}")
        panel.text(x, y, str(j), ha="center", va="center", weight="bold")
    panel.set(xlabel="first direction of the means", ylabel="second direction")
    panel.set_aspect("equal")
    return figure


def topics(model: Any, n_words: int = 10, n_topics: int = 20) -> Any:
    """The likeliest words of the `n_topics` most prevalent topics."""
    words = model.top_words(n_words)[: _checks.integer(n_topics, "n_topics")]
    probabilities = -np.sort(-model.get_topics()[: len(words)], axis=1)[:, : len(words[0])]
    prevalence = model.prevalence_
    n_columns = min(len(words), 5)
    figure, axes = _grid(-(-len(words) // n_columns), n_columns, 2.8, 0.7 + 0.2 * len(words[0]))
    for j, panel in enumerate(axes[: len(words)]):
        panel.barh(range(len(words[j])), probabilities[j], color=f"C{j % 10}")
        panel.set_yticks(range(len(words[j])), [str(word) for word in words[j]], parse_math=False)
        panel.set_title(f"topic {j}: {prevalence[j]:.1%}", loc="left", fontsize="medium")
        panel.xaxis.get_major_locator().set_params(nbins=3)
        panel.invert_yaxis()
    for panel in axes[len(words) :]:
        panel.remove()
    figure.supxlabel("probability of the word", fontsize="medium")
    return figure
