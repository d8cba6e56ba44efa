"""What the name of a file says about it."""

from __future__ import annotations

import os
from enum import Enum


class Kind(Enum):
    NPY = "a NumPy array"
    NPZ = "an archive of NumPy arrays"
    VECS = "a file of binary vectors"
    MATRIX_MARKET = "a Matrix Market file"
    DOCWORD = "a UCI bag of words"
    LDA_C = "an LDA-C corpus"
    SVMLIGHT = "an svmlight file"
    PARQUET = "a Parquet table"
    JSON_LINES = "a JSON Lines table"
    WORD2VEC = "a table of word vectors"
    CSV = "a CSV table"
    TEXT = "prose, or a table that does not say so"


BY_SUFFIX = {
    ".npy": Kind.NPY,
    ".npz": Kind.NPZ,
    **dict.fromkeys([".fvecs", ".ivecs", ".bvecs"], Kind.VECS),
    **dict.fromkeys([".mtx", ".mm"], Kind.MATRIX_MARKET),
    **dict.fromkeys([".ldac", ".lda-c"], Kind.LDA_C),
    **dict.fromkeys([".svmlight", ".libsvm", ".svm"], Kind.SVMLIGHT),
    **dict.fromkeys([".parquet", ".pq", ".parq"], Kind.PARQUET),
    **dict.fromkeys([".jsonl", ".ndjson"], Kind.JSON_LINES),
    **dict.fromkeys([".csv", ".tsv"], Kind.CSV),
}

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}

# Formats that are neither read nor written, and what to call them.
FOREIGN = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], "a spreadsheet"),
    **dict.fromkeys([".docx", ".doc", ".odt", ".rtf", ".pdf"], "a formatted document"),
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".svg", ".gif", ".tif", ".tiff"], "a picture"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".rar"], "an archive"),
    **dict.fromkeys([".pkl", ".pickle", ".joblib", ".pt", ".pth"], "a pickle"),
    **dict.fromkeys([".h5", ".hdf5", ".h5ad", ".nc"], "an HDF5 file"),
    **dict.fromkeys([".feather", ".arrow"], "an Arrow file"),
    **dict.fromkeys([".rds", ".rda", ".rdata"], "an R object"),
    **dict.fromkeys([".sqlite", ".db"], "a database"),
    **dict.fromkeys([".sav", ".dta", ".sas7bdat"], "a statistics package's own file"),
    **dict.fromkeys([".html", ".htm", ".xml"], "markup"),
    ".arff": "a Weka file",
    ".mat": "a MATLAB file",
}

KNOWN = frozenset({*BY_SUFFIX, *FOREIGN, ".json", ".txt"})


def split_suffixes(path: str | os.PathLike[str]) -> tuple[str, str | None]:
    """The format's suffix in lower case, and the compression that follows it."""
    stem, suffix = os.path.splitext(os.fspath(path).lower())
    if suffix not in COMPRESSIONS:
        return suffix, None
    return os.path.splitext(stem)[1], COMPRESSIONS[suffix]
