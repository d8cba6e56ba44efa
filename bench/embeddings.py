"""Many components in wide rows, beside the k-means of faiss and SuperKMeans with their default sampling."""

from collections.abc import Iterable, Iterator
from functools import partial

import faiss
import numpy as np
from sklearn.datasets import load_sample_images
from sklearn.feature_extraction.image import extract_patches_2d
from superkmeans import SuperKMeans

import jennrich as jr
from tests import planted

from .mixture import with_faiss
from .timing import geometric_mean, heading, run, show, timed

Problem = tuple[str, np.ndarray, int]


def patches_of(side: int, n_rows: int) -> np.ndarray:
    photos = load_sample_images().images
    cut = partial(
        extract_patches_2d, patch_size=(side, side), max_patches=n_rows // len(photos), random_state=0
    )
    return np.vstack([cut(photo) for photo in photos]).reshape(n_rows, -1).astype(np.float32)


def with_superkmeans(rows: np.ndarray, k: int) -> np.ndarray:
    return SuperKMeans(n_clusters=k, dimensionality=rows.shape[1]).train(rows)


def with_jennrich(rows: np.ndarray, k: int, variance: str) -> np.ndarray:
    return jr.SphericalGaussianMixture(k, variance=variance).fit(rows).means_


def squared_error(rows: np.ndarray, centres: np.ndarray) -> float:
    return float(faiss.knn(rows, np.float32(centres), 1)[0].mean())


def compare(problems: Iterable[Problem]) -> None:
    """Each peer's cell is its time over ours, and in brackets its squared error over ours."""
    heading("rows", "k", "seconds", "with a variance each", "faiss", "SuperKMeans")
    ratios = []
    for name, rows, k in problems:
        means, seconds = timed(partial(with_jennrich, rows, k, "shared"))
        own_seconds = timed(partial(with_jennrich, rows, k, "per_component"))[1]
        error = squared_error(rows, means)
        peers = [timed(partial(peer, rows, k)) for peer in (with_faiss, with_superkmeans)]
        ratios.append([time / seconds for _, time in peers])
        cells = (
            f"{time / seconds:.2f} ({squared_error(rows, centres) / error:.3f})" for centres, time in peers
        )
        show(f"{name}, {len(rows):,} x {rows.shape[1]}", k, seconds, own_seconds, *cells)
    show("geometric mean", "", "", "", *map(geometric_mean, zip(*ratios, strict=True)))


def _patches() -> Iterator[Problem]:
    small = patches_of(7, 120_000)
    yield from (("patches", small, k) for k in (40, 300))
    yield "patches", patches_of(18, 40_000), 100
    centred = small - small.mean(axis=1, keepdims=True)
    yield "patches of unit length", centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-6), 200


def _planted() -> Iterator[Problem]:
    for n, d, k in [(60_000, 1024, 50), (80_000, 512, 150), (150_000, 96, 800)]:
        yield "planted", planted.mixture(n, d, k, 11)[0].astype(np.float32), k


def patches() -> None:
    compare(_patches())


def clusters() -> None:
    compare(_planted())


if __name__ == "__main__":
    run(patches, clusters)
