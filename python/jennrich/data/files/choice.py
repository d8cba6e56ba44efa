"""Which columns are features, when the caller has not said. Where that is in doubt, the error asks."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._checks import Array
from ..._messages import option
from .cells import Cells, is_list, is_number, is_text, matches
from .columns import as_spans, listed
from .options import Options
from .table import Table

_ID_NAME = re.compile(r"(?i:(^|[\W_])id$|(^|[^\w ]|_)index$)|[a-z]I[dD]$")
# What pandas calls an index that it has read back as a column.
_LOST_INDEX = re.compile(r"Unnamed: 0(\.\d+)?")

# Fewer whole numbers than these count the rows, or avoid repeating, by chance too often.
_LEAST_COUNTED, _LEAST_DISTINCT = 5, 21


class _Profile(NamedTuple):
    """For each column of a table's first rows.

    Attributes:
        values: Rows x columns, for the columns of whole numbers.
    """

    is_numeric: Array
    is_list: Array
    is_whole: Array
    values: Array


def _profile(head: Any, options: Options) -> _Profile:
    """Columns of one type are judged together, so that thousands cost no more than their cells."""
    types = head.schema.types
    kinds = {
        kind: (is_number(kind.value_type if is_list(kind) else kind), is_list(kind)) for kind in set(types)
    }
    numeric, lists = np.array([kinds[kind] for kind in types]).T
    whole = np.array([pa.types.is_integer(kind) for kind in types])
    values = np.full(head.shape, np.nan)

    def stacked(positions: Array, kind: Any) -> Any:
        chunks = [chunk for column in head.select(positions.tolist()).columns for chunk in column.chunks]
        return pa.concat_arrays(
            [chunk if chunk.type == kind else chunk.cast(kind, safe=False) for chunk in chunks]
        )

    if len(integers := np.flatnonzero(whole)):
        values[:, integers] = np.asarray(stacked(integers, pa.float64())).reshape(len(integers), -1).T
    if len(texts := np.flatnonzero([is_text(kind) for kind in types])):
        text, shape = stacked(texts, pa.string()), (len(texts), len(head))
        cells = Cells(*(part.T for part in Cells.of(text, shape, options)))
        numeric[texts] = cells.numeric_columns()
        lists[texts] = numeric[texts] & cells.lists.any(axis=0)
        whole[texts] = matches(text, r"^\s*\d+(\.0)?\s*$").reshape(shape).all(axis=1)
        values[:, texts] = cells.values
    return _Profile(numeric, lists, whole, values)


def _probable_ids(names: Sequence[str], profile: _Profile, names_are_words: bool) -> Array:
    """Whole numbers that are named as ids are, count the rows, or hardly repeat and rise or come first."""
    values, n_rows = profile.values, len(profile.values)
    steps = np.diff(values, axis=0)
    n_repeats = (np.diff(np.sort(values, axis=0), axis=0) == 0).sum(axis=0)
    ids = np.array([bool(_ID_NAME.search(name)) for name in names])
    if names_are_words:
        ids &= n_repeats == 0
    if n_rows >= _LEAST_COUNTED:
        ids |= (steps == 1).mean(axis=0) > 0.9
    if n_rows >= _LEAST_DISTINCT:
        ids |= ((steps > 0).mean(axis=0) > 0.8) & (n_repeats < 0.1 * n_rows)
        is_alike = profile.is_whole & (n_repeats < n_rows / 3)
        ids[0] |= n_repeats[0] == 0 and len(names) > 1 and not is_alike[1:].any()
    return (ids & profile.is_whole) | np.array([bool(_LOST_INDEX.fullmatch(name)) for name in names])


def default_features(
    table: Table, positions: list[int], head: Any, options: Options, *, names_are_words: bool
) -> list[int]:
    """All of `positions`, or the one list among them. `head` has their first rows."""
    names, profile = [table.names[i] for i in positions], _profile(head, options)

    def named(chosen: Array) -> str:
        return listed([names[i] for i in np.flatnonzero(chosen)])

    lists = profile.is_list & profile.is_numeric
    is_boolean = np.array([pa.types.is_boolean(kind) or pa.types.is_null(kind) for kind in head.schema.types])
    if lists.sum() == 1 and (lists | profile.is_whole | is_boolean | ~profile.is_numeric).all():
        if len(names) > 1:
            message = f"{table.paths[0]}: using the list column {named(lists)!r}, and not {named(~lists)}"
            warnings.warn(message, stacklevel=1)
        return [positions[int(lists.argmax())]]

    texts, ids = ~profile.is_numeric, _probable_ids(names, profile, names_are_words)
    doubts = {"not numbers": texts, "probably ids": ids, "several lists": lists & (lists.sum() > 1)}
    if causes := [f"{named(chosen)}: {cause}" for cause, chosen in doubts.items() if chosen.any()]:
        remedy = f"Choose with {option('columns')}"
        if rest := as_spans([positions[i] for i in np.flatnonzero(~texts & ~ids)]):
            remedy += f"; the others are {option('columns', rest)}"
        if names_are_words and texts.any():
            remedy += ". The command line reads text with --text-column"
        raise ValueError(f"not every column is a feature ({'; '.join(causes)}). {remedy}")
    return positions
