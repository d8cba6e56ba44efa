"""The one table from which saving, plots and commands learn about a model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .._checks import Array
    from .._schema import Record

# Each estimator, and the folder whose entry.py describes it. They load on first use, since scikit-learn alone
# takes a second to import.
FOLDERS = {
    "GaussianMixture": "mixture",
    "SphericalGaussianMixture": "mixture",
    "LatentDirichletAllocation": "topics",
}


@dataclass(frozen=True)
class Entry:
    """
    Attributes:
        schema: What is saved.
        summarise: The facts that a command prints about a fitted model.
        apply: The columns that `jennrich apply` writes for some rows.
        extras: More columns that it can write, by the name of their option.
        n_directions: How many of the report's eigenvalues a fitted model uses.
        noise_level: The eigenvalue that sampling alone could reach, or 0 if the report has none.
    """

    estimator: type
    schema: Record
    summarise: Callable[[Any], dict[str, Any]]
    apply: Callable[[Any, Any], dict[str, Array]]
    n_directions: Callable[[Any], int]
    noise_level: Callable[[Any], float]
    extras: Mapping[str, Callable[[Any, Any], dict[str, Array]]] = field(default_factory=dict)


def entry_named(name: str) -> Entry:
    entries: tuple[Entry, ...] = import_module(f".{FOLDERS[name]}.entry", __package__).ENTRIES
    return next(entry for entry in entries if entry.estimator.__name__ == name)


def entry_of(result: object) -> Entry | None:
    """None for anything that is not a model."""
    for kind in type(result).__mro__:
        if kind.__name__ in FOLDERS and (entry := entry_named(kind.__name__)).estimator is kind:
            return entry
    return None
