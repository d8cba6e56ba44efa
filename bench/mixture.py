"""Gaussian mixtures, beside scikit-learn's GaussianMixture and KMeans, and faiss's k-means."""

import sys
from functools import partial

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.mixture import GaussianMixture

import jennrich as jr
from tests import planted

from .timing import geometric_mean, heading, run, show, timed

SHAPES = [(150_000, 50, 12), (150_000, 120, 32), (40_000, 768, 16), (900_000, 10, 4), (150_000, 5, 20)]


def with_faiss(rows: np.ndarray, k: int, **options: int) -> np.ndarray:
    model = faiss.Kmeans(rows.shape[1], k, **options)
    model.train(rows)
    return model.centroids


def n_missed(centres: np.ndarray, means: np.ndarray) -> int:
    """True means with no centre within one deviation."""
    return int((np.linalg.norm(means[:, None] - centres, axis=2).min(axis=1) > 1).sum())


def fit() -> None:
    """Each peer's cell is its time over ours, and in brackets the components that it missed."""
    heading(
        "rows x features, k", "ms", "GaussianMixture", "KMeans", "faiss, 256 rows a centre", "faiss, all rows"
    )
    ratios = []
    for n, d, k in SHAPES:
        rows, (_, means, _) = planted.mixture(n, d, k, 10 if k <= d else 16, unequal=True)
        single = rows.astype(np.float32)
        model, seconds = timed(partial(jr.SphericalGaussianMixture(k).fit, rows))
        peers = [
            timed(
                lambda k=k, X=rows: (
                    GaussianMixture(k, covariance_type="spherical", random_state=0).fit(X).means_
                )
            ),
            timed(lambda k=k, X=rows: KMeans(k, random_state=0).fit(X).cluster_centers_),
            timed(partial(with_faiss, single, k)),
            timed(partial(with_faiss, single, k, max_points_per_centroid=n)),
        ]
        ratios.append([time / seconds for _, time in peers])
        cells = (f"{time / seconds:.3g} ({n_missed(centres, means)})" for centres, time in peers)
        show(f"{n} x {d}, {k}", f"{seconds * 1e3:.0f} ({n_missed(model.means_, means)})", *cells)
    show("geometric mean", "", *map(geometric_mean, zip(*ratios, strict=True)))


def image_patches(count: int) -> np.ndarray:
    """Squares of 8 x 8 pixels from the two photographs that come with scikit-learn."""
    parts = [
        extract_patches_2d(image, (8, 8), max_patches=count // 2, random_state=0)
        for image in load_sample_images().images
    ]
    return np.concatenate(parts).reshape(-1, 192).astype(float)


def real() -> None:
    """Name .npy files as PATH:K to time those instead."""
    heading("data, k", "ms", "times one start of GaussianMixture", "mean log-likelihood", "the peer's")
    patches, ratios = image_patches(30_000), []
    cases = [("digits", load_digits().data, 10), *(("image patches", patches, k) for k in (16, 64, 128))]
    if given := [argument.rsplit(":", 1) for argument in sys.argv[1:] if ":" in argument]:
        cases = [(path, np.load(path), int(k)) for path, k in given]
    for name, rows, k in cases:
        ours, seconds = timed(partial(jr.SphericalGaussianMixture(k).fit, rows))
        peer, peer_seconds = timed(
            partial(GaussianMixture(k, covariance_type="spherical", random_state=0).fit, rows)
        )
        ratios.append(peer_seconds / seconds)
        show(f"{name}, {k}", seconds * 1e3, ratios[-1], f"{ours.score(rows):.2f}", f"{peer.score(rows):.2f}")
    show("geometric mean", "", geometric_mean(ratios), "", "")


def predict() -> None:
    heading("rows x features, k", "predict, times scikit-learn", "score_samples")
    for n, d, k in SHAPES:
        rows = planted.mixture(n, d, k)[0]
        models = (
            GaussianMixture(k, covariance_type="spherical").fit(rows[:2000]),
            jr.SphericalGaussianMixture(k).fit(rows),
        )
        times = (
            [timed(partial(getattr(model, method), rows))[1] for model in models]
            for method in ("predict", "score_samples")
        )
        show(f"{n} x {d}, {k}", *(peer / ours for peer, ours in times))


if __name__ == "__main__":
    run(fit, real, predict)
