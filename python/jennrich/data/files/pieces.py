"""What is asked of the files, and the pieces in which they answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from ..._checks import Array


class Request(NamedTuple):
    """
    Attributes:
        is_counts: Whether the columns are words.
        n_features, feature_names: Those of a fitted model, or 0 and None.
        keep: Columns that are no features, but are wanted with each piece.
    """

    is_counts: bool
    n_features: int = 0
    feature_names: Sequence[str] | None = None
    keep: Sequence[str] = ()


class Piece(NamedTuple):
    """
    Attributes:
        rows: A matrix, or a list of documents.
        origin: The file that they come from, and `first_row` their place in it if it is a matrix.
        kept: Arrow arrays or lists, by name, with an entry for each row of the input.
        complete: Which of the input's rows are in `rows`, or None for all.
    """

    rows: Any
    origin: str
    first_row: int | None = None
    names: tuple[str, ...] | None = None
    kept: Mapping[str, Any] = MappingProxyType({})
    complete: Array | None = None
