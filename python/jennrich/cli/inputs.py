"""The files named on the command line, as batches of rows or documents with the columns to keep."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NamedTuple

from .._checks import Array, optional_module
from ..data.files import Files, read
from ..data.files.arrays import SUFFIXES
from ..data.files.options import Options, locate
from ..data.files.paths import is_parquet, naming, suffix_of
from ..data.files.source import in_order_of
from ..data.formats import Format


class Portion(NamedTuple):
    """
    Attributes:
        values: Documents, or a matrix.
        kept: Arrow arrays or lists, by name.
        complete: Which of the input's rows are in `values`, or None for all.
    """

    values: Any
    kept: dict[str, Any]
    complete: Array | None = None


def files_of(arguments: Namespace) -> Files:
    names = (field.name for field in fields(Options))
    return read(arguments.data, **{name: getattr(arguments, name) for name in names if name in arguments})


def on_terminal() -> bool:
    return sys.stderr.isatty()


def with_progress(portions: Iterator[Portion], what: str) -> Iterator[Portion]:
    count = 0
    for portion in portions:
        yield portion
        count += len(portion.values) if isinstance(portion.values, list) else portion.values.shape[0]
        if on_terminal():
            print(f"\r{count:,} {what}", end="", file=sys.stderr, flush=True)
    if on_terminal():
        print(file=sys.stderr)


def is_table(path: Path) -> bool:
    return is_parquet(path) or suffix_of(path) in (".csv", ".tsv")


def is_plain_text(files: Files) -> bool:
    return not any(is_table(path) or suffix_of(path) in SUFFIXES for path in files.paths)


def _open(path: Path, options: Options, expected: Sequence[str | int]) -> Any:
    optional_module("pyarrow", "cli")
    from ..data.files.features import open_table

    return open_table(path, options, expected)


def _refuse_keep(keep: Sequence[str]) -> None:
    if keep:
        raise ValueError("--keep needs a table, and this file has no columns")


def documents(
    arguments: Namespace, files: Files, text_column: str | None, keep: Sequence[str] = ()
) -> Iterator[Portion]:
    from .text import in_groups, lines_of, whole_text

    options = files.options
    in_folders = any(Path(path).is_dir() for path in arguments.data)
    if text_column is None and (arguments.document or ("file" if in_folders else "line")) == "file":
        _refuse_keep(keep)
        for group in in_groups(files.paths):
            yield Portion(
                [whole_text(path, options.encoding) for path in group],
                {"file": [str(path) for path in group]},
            )
        return
    for path in files.paths:
        with naming(path):
            if text_column is None:
                _refuse_keep(keep)
                yield from (Portion(lines, {}) for lines in lines_of(path, options.encoding))
                continue
            table = _open(path, options, [text_column, *keep])
            text, kept = locate([text_column], table.names)[0], locate(keep, table.names)
            for batch in table.batches([text, *kept]):
                if "string" not in str(batch.columns[text].type):
                    raise ValueError(f"column {text_column!r} holds {batch.columns[text].type}, not text")
                yield Portion(
                    batch.columns[text].fill_null("").to_pylist(),
                    {table.names[i]: batch.columns[i] for i in kept},
                )


def feature_rows(
    files: Files, form: Format, feature_names: Sequence[str] | None, keep: Sequence[str]
) -> Iterator[Portion]:
    options = files.options
    for path in files.paths:
        if suffix_of(path) in SUFFIXES:
            with naming(path):
                _refuse_keep(keep)
            yield from (Portion(rows, {}) for rows in Files((path,), options).chunks(form))
            continue
        with naming(path):
            table = _open(path, options, [*(options.columns or feature_names or ()), *keep])
            from ..data.files.features import read_features

            kept = locate(keep, table.names)
            for rows, names, batch, complete in read_features(path, table, options, feature_names, kept):
                assert batch is not None
                ordered = in_order_of(feature_names, rows, names)
                yield Portion(
                    rows if ordered is None else ordered,
                    {table.names[i]: batch.columns[i] for i in kept},
                    complete,
                )
