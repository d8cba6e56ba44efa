"""The files named on the command line, as options to read them by and as batches of documents."""

from __future__ import annotations

import csv
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from .._checks import optional_module
from .._messages import FileError
from .._suffixes import BY_SUFFIX, FOREIGN, Kind, split_suffixes
from ..data.files import Files
from ..data.files.columns import locate
from ..data.files.kinds import TABLES, kind_of
from ..data.files.pieces import Piece
from ..data.files.streams import BLOCK_CHARACTERS, checked, naming, open_text

# Tokenising costs a fixed time a batch, and memory for each document in it.
_BATCH_DOCUMENTS = 20_000

# Prose has as many commas on each of a few lines by chance, but hardly on five.
_HEAD_LINES, _LEAST_LINES = 20, 5
# Within the limit that `csv` sets on a cell.
_HEAD_CHARACTERS = 100_000
_NEVER_PROSE = {*BY_SUFFIX, *FOREIGN}
_NUMBERS = re.compile(r"\S+( +[-+\d.][-+\d.eE]*)+")


def on_terminal() -> bool:
    return sys.stderr.isatty()


def with_progress(pieces: Iterator[Piece], what: str) -> Iterator[Piece]:
    count = 0
    for piece in pieces:
        yield piece
        count += len(piece.rows) if isinstance(piece.rows, list) else piece.rows.shape[0]
        if on_terminal():
            print(f"\r{count:,} {what}", end="", file=sys.stderr, flush=True)
    if on_terminal():
        print(file=sys.stderr)


def whole_text(path: Path, encoding: str) -> str:
    with naming(path), open_text(path, encoding) as file:
        return checked(file.read())


def has_columns(path: Path, encoding: str) -> bool:
    """Whether its first lines all have as many numbers, or as many cells between some delimiter."""
    with naming(path), open_text(path, encoding) as file:
        lines = [line.strip()[:_HEAD_CHARACTERS] for line in islice(file, _HEAD_LINES) if line.strip()]
    body = lines[1:]  # the first may be a header, or in R lack a cell
    if len(body) < _LEAST_LINES:
        return False
    marks = " " if all(map(_NUMBERS.fullmatch, body)) else ""
    for mark in "\t,;|" + marks:
        widths = {len(next(csv.reader([line], delimiter=mark, skipinitialspace=True))) for line in body}
        if len(widths) == 1 and min(widths) > 1:
            return True
    return False


def is_prose(arguments: Namespace, files: Files) -> bool:
    """Whether the files are plain text, and not tables or matrices of counts."""
    if arguments.document == "file" and not any(
        split_suffixes(path)[0] in _NEVER_PROSE for path in files.paths
    ):
        return True
    kinds = {kind_of(path): path for path in reversed(files.paths)}
    if others := [kind for kind in kinds if kind is not Kind.TEXT]:
        if arguments.document or (Kind.TEXT in kinds and arguments.columns is None):
            raise FileError(
                kinds[others[0]],
                f"it is {others[0].value}, which cannot be read as prose. "
                "If it is a document, give --document file",
            )
        return False
    if arguments.document or arguments.columns is not None:
        return bool(arguments.document)
    if not has_columns(files.paths[0], files.options.encoding):
        return True
    if getattr(arguments, "vocabulary", None):
        return False
    raise FileError(
        files.paths[0],
        "it could be prose or a table. Say which: --document line, --text-column, or for counts --columns",
    )


def _in_batches(documents: Iterator[tuple[str, Path]], *, name_files: bool) -> Iterator[Piece]:
    while True:
        texts, paths, n_characters = [], [], 0
        for text, path in islice(documents, _BATCH_DOCUMENTS):
            texts.append(text)
            paths.append(path)
            n_characters += len(text)
            if n_characters > 2 * BLOCK_CHARACTERS:
                break
        if not texts:
            return
        yield Piece(texts, str(paths[0]), kept={"file": list(map(str, paths))} if name_files else {})


def _lines(files: Files) -> Iterator[tuple[str, Path]]:
    for path in files.paths:
        with naming(path), open_text(path, files.options.encoding) as file:
            while lines := file.readlines(BLOCK_CHARACTERS):
                checked(lines[0])
                yield from ((line, path) for line in lines)


def prose(arguments: Namespace, files: Files) -> Iterator[Piece]:
    in_folders = any(Path(path).expanduser().is_dir() for path in arguments.data)
    if (arguments.document or ("file" if in_folders else "line")) == "line":
        return _in_batches(_lines(files), name_files=False)
    return _in_batches(
        ((whole_text(path, files.options.encoding), path) for path in files.paths), name_files=True
    )


def _cells(text_column: str, keep: Sequence[str], table: Any) -> Iterator[Piece]:
    from ..data.files.cells import is_text

    chosen, kept = locate([text_column], table.names), locate(keep, table.names)
    if len(chosen) > 1:
        raise ValueError(f"--text-column gives {len(chosen)} columns, but takes one")
    wanted = list(dict.fromkeys([*chosen, *kept]))
    for batch in table.batches(wanted):
        texts = batch.columns[0]
        if not is_text(texts.type) and texts.null_count < len(texts):
            raise ValueError(f"column {text_column!r} holds {texts.type}, not text")
        columns = {table.names[i]: batch.columns[wanted.index(i)] for i in kept}
        yield Piece([text or "" for text in texts.to_pylist()], str(table.paths[0]), kept=columns)


def text_cells(files: Files, text_column: str, keep: Sequence[str] = ()) -> Iterator[Piece]:
    optional_module("pyarrow", "cli")
    from ..data.files.tables import Tables

    tables = Tables(files.paths, files.options, [text_column, *keep], wants_text=True)
    for kind, run in groupby(files.paths, kind_of):
        paths = list(run)
        if kind not in TABLES:
            raise FileError(paths[0], f"--text-column needs a table, but this is {kind.value}")
        yield from tables.read(paths, kind, partial(_cells, text_column, keep))
