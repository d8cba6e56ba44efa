"""Text files that hold a sparse matrix: Matrix Market, UCI's docword, LDA-C and svmlight."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..._messages import FileError, option
from ..._suffixes import Kind
from .options import Options
from .streams import naming, next_block, open_bytes, open_text


def read_matrix_market(path: Path) -> Any:
    from scipy.io import mmread

    if path.name.endswith(".gz"):  # SciPy opens these itself, so they need no pyarrow
        return mmread(path)
    with open_bytes(path) as file:
        return mmread(file)


def read_docword(path: Path, options: Options) -> Any:
    """Three sizes, then a line of document, word and count for each entry. It counts from 1."""
    with open_text(path, options.encoding) as file:
        n_documents, n_words, n_entries = (int(file.readline()) for _ in range(3))
        entries = np.loadtxt(file, [("document", "i4"), ("word", "i4"), ("count", "f4")], ndmin=1)
    if len(entries) != n_entries:
        raise ValueError(f"it declares {n_entries:,} entries, but holds {len(entries):,}")
    places = entries["document"] - 1, entries["word"] - 1
    return sp.coo_array((entries["count"], places), (n_documents, n_words))


def _parse_lda_c(text: str) -> Any:
    """A line is a number of pairs, and then the pairs in any order."""
    lines = [line.split(maxsplit=1) for line in text.splitlines() if line.strip()]
    if any(line[0] != str(line[-1].count(":")) for line in lines):
        raise ValueError("a line does not have as many word:count pairs as it declares")
    pairs = " ".join(line[1] for line in lines if len(line) > 1).replace(":", " ")
    words, counts = np.array(pairs.split(), np.float64).reshape(-1, 2).T
    starts = np.cumsum([0, *(int(line[0]) for line in lines)])
    return sp.csr_array((counts, words.astype(np.int64), starts), (len(lines), int(words.max(initial=0)) + 1))


def _parse_svmlight(text: str) -> Any:
    from sklearn.datasets import load_svmlight_file

    text = re.sub(r"(?m)^ +$", "0", text)  # a row with neither labels nor entries
    # A row's labels are no features, however many there are.
    return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True, multilabel=True)[0]


def _blocks_of_pairs(path: Path, kind: Kind, options: Options) -> Iterator[Any]:
    with open_text(path, options.encoding) as file:
        while text := next_block(file):
            yield _parse_lda_c(text) if kind is Kind.LDA_C else _parse_svmlight(text)


class Indexing(NamedTuple):
    """What files of index:value pairs leave unsaid: the first column's index, and how many there are."""

    base: int
    width: int


def find_indexing(files: Iterable[tuple[Path, Kind]], options: Options, known_width: int) -> Indexing:
    """It takes all the files, since one shard need not use the first column or the last."""
    zero_based, highest = options.zero_based, 0
    for path, kind in files:
        with naming(path):
            for rows in _blocks_of_pairs(path, kind, options):
                highest = max(highest, int(rows.indices.max(initial=0)))
                if zero_based is None and (kind is Kind.LDA_C or (rows.indices == 0).any()):
                    zero_based = True
    if zero_based is None and highest < known_width:
        raise FileError(
            path,
            "it does not show whether its indices count from 0 or from 1. "
            f"Say which with {option('zero_based', True)} or {option('zero_based', False)}.",
        )
    base = 0 if zero_based else 1
    return Indexing(base, max(known_width, highest + 1 - base))


def read_pairs(path: Path, kind: Kind, options: Options, indexing: Indexing) -> Iterator[Any]:
    for rows in _blocks_of_pairs(path, kind, options):
        yield sp.csr_array(
            (rows.data, rows.indices - indexing.base, rows.indptr), (rows.shape[0], indexing.width)
        )
