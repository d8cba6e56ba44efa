"""GaussianMixture beside scikit-learn's: on planted ellipsoids, and on raw tables with known classes."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import jennrich as jr
from tests import planted

from .timing import geometric_mean, heading, run, show, timed

SHAPES = [
    ("diag", 120_000, 48, 10),
    ("diag", 80_000, 120, 30),
    ("tied", 120_000, 24, 6),
    ("full", 120_000, 12, 10),
    ("full", 150_000, 3, 8),
]


def ellipsoids() -> None:
    """The likelihood lost is that of a row, beside EM from the truth."""
    heading("type, rows x features, k", "ms", "times one start", "likelihood lost", "the peer's")
    ratios = []
    for kind, n, d, k in SHAPES:
        rows, _, truth = planted.ellipsoids(kind, n, d, k, separation=8 if k <= d else 12)
        peer = partial(GaussianMixture, k, covariance_type=kind, reg_covar=1e-12, random_state=0)
        best = peer(init_params="random_from_data", **truth).fit(rows).score(rows)
        ours, seconds = timed(partial(jr.GaussianMixture(k, covariance_type=kind).fit, rows))
        other, peer_seconds = timed(partial(peer().fit, rows))
        ratios.append(peer_seconds / seconds)
        lost = (f"{best - model.score(rows):.3f}" for model in (ours, other))
        show(f"{kind}, {n} x {d}, {k}", seconds * 1e3, ratios[-1], *lost)
    show("geometric mean", "", geometric_mean(ratios), "", "")


def sweep(rows: np.ndarray) -> GaussianMixture:
    """Every type and nine sizes, and then the lowest BIC."""
    kinds = "spherical", "diag", "tied", "full"
    fits = [GaussianMixture(k, covariance_type=kind, random_state=0) for kind in kinds for k in range(1, 10)]
    return min(fits, key=lambda model: model.fit(rows).bic(rows))


def tables() -> None:
    """Name .npz files, with the rows as X and the classes as y, to use those instead."""
    heading(
        "table", "classes", "chosen", "ms", "times the sweep", "ARI", "the sweep's", "ARI, k given", "peer's"
    )
    cases = {load.__name__[5:]: load(return_X_y=True) for load in (load_iris, load_wine, load_breast_cancer)}
    if paths := [Path(argument) for argument in sys.argv[1:] if argument.endswith(".npz")]:
        cases = {path.stem: (np.load(path)["X"], np.load(path)["y"]) for path in paths}
    ratios, scores = [], []
    for name, (rows, classes) in cases.items():
        k = len(set(classes))
        ours, seconds = timed(partial(jr.GaussianMixture().fit, rows), budget=0.2)
        swept, peer_seconds = timed(partial(sweep, rows), budget=0.2)
        given = jr.GaussianMixture(k).fit(rows), GaussianMixture(k, random_state=0).fit(rows)
        ratios.append(peer_seconds / seconds)
        scores.append([adjusted_rand_score(classes, model.predict(rows)) for model in (ours, swept, *given)])
        chosen = f"{ours.n_components_} {ours.covariance_type_}"
        show(name, k, chosen, seconds * 1e3, ratios[-1], *(f"{score:.2f}" for score in scores[-1]))
    show("mean", "", "", "", geometric_mean(ratios), *(f"{score:.2f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    run(ellipsoids, tables)
