"""What reading from files costs, and the memory of a 10 GB fit."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import jennrich as jr
from tests import planted

from .timing import heading, in_new_process, megabytes, run, show, timed


def write_parquet(rows: np.ndarray, path: Path) -> None:
    vectors = pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    pq.write_table(pa.table({"vector": vectors}), path, row_group_size=100_000, use_dictionary=False)


def decode(path: Path) -> int:
    return sum(len(batch) for batch in pq.ParquetFile(path).iter_batches(8192))


def one_pass() -> None:
    heading("pass", "in memory, ms", ".npy over that", "decoding Parquet, ms", "Parquet over the slower")
    rows = planted.mixture(3_000_000, 48, 30)[0].astype(np.float32)
    model = jr.SphericalGaussianMixture(30).fit(rows[:100_000])
    with tempfile.TemporaryDirectory() as folder:
        npy, parquet = Path(folder, "rows.npy"), Path(folder, "rows.parquet")
        np.save(npy, rows)
        write_parquet(rows, parquet)
        decoding = timed(partial(decode, parquet), repeats=3)[1]
        for name, call in {"Moments.update": jr.Moments(48).update, "score, k = 30": model.score}.items():
            memory, from_npy, from_parquet = (
                timed(partial(call, data), repeats=3)[1] for data in (rows, npy, parquet)
            )
            show(name, memory * 1e3, from_npy / memory, decoding * 1e3, from_parquet / max(memory, decoding))


def fit_alone(paths: list[Path], k: int) -> tuple[float, int, float]:
    model, seconds = timed(partial(jr.SphericalGaussianMixture(k).fit, paths), 0)
    return seconds, model.report_.n_passes, megabytes("VmHWM")


def ten_gigabytes() -> None:
    """One file of 1 GB, named ten times."""
    heading("10 GB of float32", "seconds", "passes", "peak MB of the whole process")
    for d, k, suffix in (64, 20, ".npy"), (8, 40, ".npy"), (64, 20, ".parquet"):
        rows = planted.mixture(250_000_000 // d, d, k, 14)[0].astype(np.float32)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows" + suffix)
            np.save(path, rows) if suffix == ".npy" else write_parquet(rows, path)
            show(f"{d} features, k = {k}, {suffix}", *in_new_process(fit_alone, [path] * 10, k))


if __name__ == "__main__":
    run(one_pass, ten_gigabytes)
