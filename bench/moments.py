"""Third moments, beside the rate of a matrix product and beside blocked NumPy."""

from collections.abc import Callable
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import jennrich as jr

from .timing import heading, run, show, timed


def with_numpy(rows: np.ndarray) -> list[np.ndarray]:
    """Only the distinct entries, a block of rows at a time."""
    d = rows.shape[1]
    sums = [np.zeros((middle + 1, d - middle)) for middle in range(d)]
    for block in np.array_split(rows, len(rows) // 2000):
        columns = block.T.copy()
        for middle, total in enumerate(sums):
            total += (columns[: middle + 1] * columns[middle]) @ columns[middle:].T
    return sums


def with_jennrich(rows: np.ndarray, n_threads: int | None = None) -> np.ndarray:
    return jr.Moments(rows.shape[1], n_threads=n_threads).update(rows).central(3)


def product_rate() -> float:
    """The multiply-adds a second of a large matrix product, on one thread."""
    square = np.random.default_rng(0).standard_normal((1500, 1500))
    with threadpool_limits(1):
        return 1500**3 / timed(lambda: square @ square)[1]


def best_time(peer: Callable[[], object]) -> float:
    """On one thread or on all."""
    with threadpool_limits(1):
        alone = timed(peer)[1]
    return min(alone, timed(peer)[1])


def throughput() -> None:
    heading(
        "features", "rows a second", "times NumPy", "share of DGEMM, one thread", "float32 time over float64"
    )
    random = np.random.default_rng(0)
    for d, n in (8, 2_000_000), (24, 500_000), (67, 60_000), (128, 16_000):
        rows = random.standard_normal((n, d))
        rate, peer = product_rate(), best_time(partial(with_numpy, rows))
        ours, alone, single = (
            timed(partial(with_jennrich, *given))[1] for given in ([rows], [rows, 1], [np.float32(rows)])
        )
        show(d, n / ours, peer / ours, n * d * (d + 1) * (d + 2) / 6 / alone / rate, single / ours)


def across_with_numpy(rows: np.ndarray, bases: list[np.ndarray | None]) -> np.ndarray:
    """The Khatri-Rao product of two centred views times the third, in blocks that stay in the cache."""
    d = rows.shape[1] // 3
    k = d if bases[0] is None else bases[0].shape[1]
    mean, sums = np.ones(len(rows)) @ rows / len(rows), np.zeros((k * k, k))
    step = int(np.clip(2**17 // k**2, 256, 2048))
    for start in range(0, len(rows), step):
        views = (rows[start : start + step] - mean).T.reshape(3, d, -1)
        a, b, c = (view.copy() if W is None else W.T @ view for view, W in zip(views, bases, strict=True))
        sums += (a[:, None] * b).reshape(k * k, -1) @ c.T
    return sums.reshape(k, k, k) / len(rows)


def across_with_jennrich(
    rows: np.ndarray, bases: list[np.ndarray | None], n_threads: int | None = None
) -> np.ndarray:
    sizes = [rows.shape[1] // 3] * 3
    return jr.CrossMoments(sizes, projections=bases, n_threads=n_threads).update(rows).central(3)


def across_views() -> None:
    heading("a view's features", "projected to", "rows", "ms", "times NumPy", "share of DGEMM, one thread")
    random = np.random.default_rng(0)
    cases = (5, 3, 5000), (12, 6, 50_000), (33, 12, 300_000), (12, None, 300_000), (48, None, 20_000)
    for d, k, n in cases:
        rows = random.standard_normal((n, 3 * d))
        bases = [random.standard_normal((d, k)) if k else None for _ in range(3)]
        rate, peer = product_rate(), best_time(partial(across_with_numpy, rows, bases))
        ours, alone = (timed(partial(across_with_jennrich, rows, bases, limit))[1] for limit in (None, 1))
        work = k**3 + 3 * d * k if k else d**3
        show(d, k or "", n, 1e3 * ours, peer / ours, n * work / alone / rate)


if __name__ == "__main__":
    run(throughput, across_views)
