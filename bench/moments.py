"""Third moments, beside the rate of a matrix product and beside blocked NumPy."""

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


def throughput() -> None:
    heading(
        "features", "rows a second", "times NumPy", "share of DGEMM, one thread", "float32 time over float64"
    )
    random = np.random.default_rng(0)
    square = random.standard_normal((1500, 1500))
    for d, n in (8, 2_000_000), (24, 500_000), (67, 60_000), (128, 16_000):
        rows = random.standard_normal((n, d))
        with threadpool_limits(1):
            product_rate = 1500**3 / timed(lambda: square @ square)[1]
            peer = timed(partial(with_numpy, rows))[1]
        peer = min(peer, timed(partial(with_numpy, rows))[1])
        ours, alone, single = (
            timed(partial(with_jennrich, *given))[1] for given in ([rows], [rows, 1], [np.float32(rows)])
        )
        show(d, n / ours, peer / ours, n * d * (d + 1) * (d + 2) / 6 / alone / product_rate, single / ours)


if __name__ == "__main__":
    run(throughput)
