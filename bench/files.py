"""Reading wide tables and many small files, beside the library that decodes them."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq

import jennrich as jr

from .timing import heading, run, show, timed

# Files, and the rows and columns of each.
SHAPES = [(1, 500_000, 16), (1, 1000, 4000), (10_000, 10, 16)]

FORMATS: dict[str, tuple[Callable[[pd.DataFrame, Path], object], Callable[[Path], object]]] = {
    "npy": (lambda frame, path: np.save(path, frame.to_numpy().copy()), np.load),
    "parquet": (pd.DataFrame.to_parquet, lambda path: pq.ParquetFile(path).read()),
    "csv": (partial(pd.DataFrame.to_csv, index=False), pyarrow.csv.read_csv),
    "jsonl": (partial(pd.DataFrame.to_json, orient="records", lines=True), pyarrow.json.read_json),
    "txt": (lambda frame, path: np.savetxt(path, frame), np.loadtxt),
}


def read_each(reader: Callable[[Path], object], folder: Path) -> None:
    for path in folder.iterdir():
        reader(path)


def count_rows(folder: Path) -> int:
    return sum(map(len, jr.read(folder)))


def reading() -> None:
    """Each cell is our milliseconds, and in brackets our time over the reader's."""
    heading("files x rows x columns", *FORMATS)
    for n_files, n_rows, width in SHAPES:
        frame = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, width))).add_prefix("x")
        cells = []
        for suffix, (write, reader) in FORMATS.items():
            with tempfile.TemporaryDirectory() as name:
                first = Path(name, f"0.{suffix}")
                write(frame, first)
                for i in range(1, n_files):
                    first.with_stem(str(i)).write_bytes(first.read_bytes())
                ours = timed(partial(count_rows, first.parent), repeats=2)[1]
                theirs = timed(partial(read_each, reader, first.parent), repeats=2)[1]
            cells.append(f"{ours * 1e3:.0f} ({ours / theirs:.2g})")
        show(f"{n_files} x {n_rows} x {width}", *cells)


if __name__ == "__main__":
    run(reading)
