"""What the commands print, for people or for programs."""

from __future__ import annotations

import json
import math
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from ..data.files.columns import listed

Facts = dict[str, Any]


def _plain(value: Any) -> Any:
    if is_dataclass(value) or hasattr(value, "_asdict"):
        value = vars(value) if is_dataclass(value) else value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_json(facts: Facts) -> str:
    return json.dumps(_plain(facts))


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        parts = [_cell(item) for item in value]
        return (
            listed(parts, 12)
            if parts and isinstance(value[0], str)
            else " ".join(parts[:10]) + " ..." * (len(parts) > 10)
        )
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def as_text(facts: Facts) -> str:
    """The plain facts, then the table of components, then the report."""
    rest = {name: value for name, value in facts.items() if value is not None}
    components, report = rest.pop("components", []), rest.pop("report", "")
    table = [["", *components[0]]] if components else []
    table += [[str(j), *map(_cell, component.values())] for j, component in enumerate(components)]
    parts = _aligned([[name, _cell(value)] for name, value in rest.items()]), _aligned(table), str(report)
    return "\n\n".join(filter(None, parts))
