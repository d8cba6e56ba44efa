"""`jennrich apply`: a row of output for each row of input."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from .._checks import Array
from .._messages import FileError, option
from .._suffixes import BY_SUFFIX, Kind, split_suffixes
from ..data import COUNTS
from ..data.files import Files
from ..data.files.columns import locate
from ..data.files.kinds import kind_of
from ..data.files.paths import natural_key
from ..data.files.pieces import Piece, Request
from ..data.files.rows import RowReader
from ..data.files.streams import naming
from ..data.files.table import Table
from ..data.files.tables import Tables
from ..models.catalogue import Entry
from . import inputs
from .writing import as_type, types_of_text, write_table

_DELIMITED = {Kind.CSV, Kind.TEXT}


def _tokeniser_settings(model: Any) -> dict[str, Any]:
    """Empty for a model that was fitted to counts."""
    return dict(vars(model).get("tokeniser_", {}))


def _documents(model: Any, arguments: Namespace, files: Files) -> Iterator[Piece] | None:
    """None if the files hold counts."""
    column, tokeniser = arguments.text_column, _tokeniser_settings(model)
    if column is None and tokeniser:
        kinds = set(map(kind_of, files.paths))
        is_table = kinds <= {Kind.CSV, Kind.PARQUET, Kind.JSON_LINES}
        if kinds == {Kind.TEXT} and tokeniser["text_column"] and not arguments.document:
            is_table = inputs.has_columns(files.paths[0], files.options.encoding)
        column = tokeniser["text_column"] if is_table else None
        if is_table and column is None:
            raise ValueError("the model reads text; name the column that holds it with --text-column")
    if column is None and not inputs.is_prose(arguments, files):
        return None
    if model.vocabulary_ is None:
        raise FileError(arguments.model, "the model has no vocabulary, so it cannot read text")
    if column is not None:
        return inputs.text_cells(files, column, arguments.keep)
    if arguments.keep:
        raise ValueError("--keep needs a table, but this is prose")
    return inputs.prose(arguments, files)


def _pieces(model: Any, arguments: Namespace, files: Files) -> Iterator[Piece]:
    is_counts = model._format is COUNTS
    if is_counts and (documents := _documents(model, arguments, files)):
        return documents
    names = model._feature_names
    request = Request(is_counts, model.n_features_in_, None if names is None else list(names), arguments.keep)
    return iter(RowReader(files.paths, files.options, model._format, request))


def _with_gaps(values: Array, complete: Array | None) -> Any:
    if complete is None:
        return pa.array(values)
    full = np.zeros(len(complete), values.dtype)
    full[complete] = values
    return pa.array(full, mask=~complete)


def _warn_of_order(paths: list[str]) -> None:
    if paths == sorted(paths) != sorted(paths, key=natural_key):
        message = (
            "the files are read as they were given, 10 before 2. For number order, put the pattern in quotes"
        )
        warnings.warn(message, stacklevel=1)


def _kept_types(model: Any, arguments: Namespace, files: Files) -> dict[str, Any]:
    """A Parquet file has one type a column, which must suit every batch before the first is written."""
    if not arguments.keep or BY_SUFFIX.get(split_suffixes(arguments.output or "")[0]) is not Kind.PARQUET:
        return {}
    kinds = set(map(kind_of, files.paths))
    if kinds <= _DELIMITED:
        return types_of_text(piece.kept for piece in _pieces(model, arguments, files))
    if kinds not in ({Kind.PARQUET}, {Kind.JSON_LINES}):
        return {}

    def schemas(table: Table) -> Iterator[Any]:
        kept = list(dict.fromkeys(locate(arguments.keep, table.names)))
        names = [table.names[i] for i in kept]
        return (batch.columns.rename_columns(names).schema for batch in table.batches(kept))

    found = list(Tables(files.paths, files.options, arguments.keep).read(files.paths, kinds.pop(), schemas))
    return (
        {field.name: field.type for field in pa.unify_schemas(found, promote_options="permissive")}
        if found
        else {}
    )


def _outputs(entry: Entry, model: Any, arguments: Namespace) -> list[Callable[[Any, Any], dict[str, Array]]]:
    wanted = [name for name in ("probabilities", "log_density") if getattr(arguments, name)]
    for name in wanted:
        if name not in entry.extras:
            raise FileError(arguments.model, f"a {type(model).__name__} has no {option(name)}")
    return [entry.apply, *(entry.extras[name] for name in wanted)]


def apply_model(entry: Entry, model: Any, arguments: Namespace, files: Files) -> int:
    """Returns the number of rows written."""
    outputs = _outputs(entry, model, arguments)
    _warn_of_order(arguments.data)
    types, n_rows, tokenise = _kept_types(model, arguments, files), 0, None

    def tables() -> Iterator[Any]:
        nonlocal n_rows, tokenise
        for piece in inputs.with_progress(_pieces(model, arguments, files), "rows"):
            rows = piece.rows
            if isinstance(rows, list):
                from .text import Tokeniser

                tokenise = tokenise or Tokeniser(_tokeniser_settings(model), list(model.vocabulary_))
                rows = tokenise(rows)
            columns = {
                name: as_type(column, types[name]) if name in types else column
                for name, column in piece.kept.items()
            }
            with naming(piece.origin):
                # As a stream, since the columns have been matched by name already.
                stream = partial(iter, [rows] if rows.shape[0] else [])
                results = [column for make in outputs for column in make(model, stream).items()]
            for name, values in results:
                while name in columns:
                    name = f"predicted_{name}"
                columns[name] = _with_gaps(values, piece.complete)
            table = pa.table(columns)
            n_rows += len(table)
            yield table
        if n_rows == 0:
            raise ValueError("there are no rows of data")

    write_table(tables(), arguments.output)
    return n_rows
