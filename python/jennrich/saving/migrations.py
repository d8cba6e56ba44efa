"""From the state in an older file to today's. The schema checks the result like any other."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import Any

import numpy as np


def _untagged(node: Any) -> Any:
    """Format 1 tagged each container with its Python type."""
    match node:
        case {"strings": items} | {"list": items} | {"tuple": items}:
            return [_untagged(item) for item in items]
        case {"dict": fields} | {"record": _, "fields": fields}:
            return {name: _untagged(value) for name, value in fields.items()}
    return node


def _as_numbers(node: Any, arrays: Any) -> Any:
    if isinstance(node, list):
        return [_as_numbers(item, arrays) for item in node]
    return arrays[node["array"]] if isinstance(node, dict) else node


def from_version_1(node: Any, arrays: Any, fields: Collection[str]) -> dict[str, Any]:
    """Format 1 held all of an object's public attributes, in whatever type the caller had given them."""
    state = _untagged(node)
    if added := sorted(state.keys() - set(fields)):
        warnings.warn(
            f"attributes that jennrich does not define are left out: {', '.join(added)}", stacklevel=4
        )
    state = {name: value for name, value in state.items() if name in fields}

    for name in {"report", "report_"} & state.keys():
        state[name] = {"starts": [], "n_moves": None} | state[name]
    if "verbose" in state:
        state["verbose"] = bool(state["verbose"])
    if state.get("means_init") is not None:
        arrays["means_init"] = np.array(_as_numbers(state["means_init"], arrays), np.float64)
        state["means_init"] = {"array": "means_init"}
    return state
