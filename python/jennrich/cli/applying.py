"""`jennrich apply`: a row of output for each row of input."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..data.files import Files
from ..data.files.paths import is_parquet
from . import inputs
from .inputs import Portion
from .output import as_type, types_of_text, write_table


def _portions(model: Any, arguments: Namespace, files: Files) -> Iterator[Portion]:
    column = arguments.text_column
    if column is None and all(map(inputs.is_table, files.paths)):
        column = getattr(model, "tokeniser_", {}).get("text_column")
        if column is None and hasattr(model, "tokeniser_"):
            raise ValueError("the model reads text; name the column that holds it with --text-column")
    if hasattr(model, "components_") and (column is not None or inputs.is_plain_text(files)):
        if model.vocabulary_ is None:
            raise ValueError(f"{arguments.model}: the model has no vocabulary, so it cannot read text")
        return inputs.documents(arguments, files, column, arguments.keep)
    names = getattr(model, "feature_names_in_", None)
    return inputs.feature_rows(files, model._format, None if names is None else list(names), arguments.keep)


def _results(model: Any, rows: Any) -> dict[str, Any]:
    # As a stream, since the columns have been matched by name already.
    if hasattr(model, "means_"):
        return {"label": model.predict(iter([rows]))}
    shares = np.asfortranarray(model.transform(iter([rows])), np.float32)
    return {f"topic_{j}": shares[:, j] for j in range(shares.shape[1])}


def _with_gaps(values: Any, complete: Any) -> Any:
    if complete is None:
        return pa.array(values)
    full = np.zeros(len(complete), values.dtype)
    full[complete] = values
    return pa.array(full, mask=~complete)


def apply_model(model: Any, arguments: Namespace, files: Files) -> int:
    """Returns the number of rows written."""
    types, n_rows, tokenise = {}, 0, None
    if arguments.keep and is_parquet(arguments.output) and not any(map(is_parquet, files.paths)):
        types = types_of_text(portion.kept for portion in _portions(model, arguments, files))

    def batches() -> Iterator[Any]:
        nonlocal n_rows, tokenise
        for values, kept, complete in inputs.with_progress(_portions(model, arguments, files), "rows"):
            if isinstance(values, list):
                from .text import Tokeniser

                tokenise = tokenise or Tokeniser(getattr(model, "tokeniser_", {}), list(model.vocabulary_))
                values = tokenise(values)
            results = {name: _with_gaps(column, complete) for name, column in _results(model, values).items()}
            if clashes := sorted(kept.keys() & results.keys()):
                results = {
                    f"predicted_{name}" if name in clashes else name: column
                    for name, column in results.items()
                }
            typed = {
                name: as_type(column, types[name]) if name in types else column
                for name, column in kept.items()
            }
            yield (batch := pa.RecordBatch.from_pydict(typed | results))
            n_rows += len(batch)
        if n_rows == 0:
            raise ValueError("there are no rows of data")

    write_table(batches(), arguments.output)
    return n_rows
