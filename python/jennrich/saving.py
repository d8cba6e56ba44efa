"""Results as .npz files of plain arrays. docs/large-data.md describes the format."""

from __future__ import annotations

import json
import os
import zipfile
import zlib
from dataclasses import is_dataclass
from importlib import import_module
from typing import Any

import numpy as np

from . import reports
from ._atomic import replacing
from ._checks import Array

FORMAT_VERSION = 1

_HEADER = "jennrich"
_MODELS = ("SphericalGaussianMixture", "LatentDirichletAllocation")
_KINDS = ("Decomposition", "SymmetricDecomposition", "Moments", *_MODELS)
_RECORDS = ("TensorReport", "RankTrial", "MixtureReport", "SizeTrial", "TopicReport")


def _class_of(kind: str) -> Any:
    return getattr(import_module(__package__), kind)


def _encode(value: Any, arrays: dict[str, Array], name: str) -> Any:
    """JSON for `value`. Its arrays go into `arrays`, under names that start with `name`."""

    def each(items: Any) -> dict[str, Any]:
        return {key: _encode(item, arrays, f"{name}.{key}".lstrip(".")) for key, item in items}

    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if is_dataclass(value) or hasattr(value, "_asdict"):
        fields = vars(value) if is_dataclass(value) else value._asdict()
        return {"record": type(value).__name__, "fields": each(fields.items())}
    if isinstance(value, dict):
        return {"dict": each(value.items())}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": list(each(enumerate(value)).values())}
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None  # it has moved on since the fit, so it could not repeat it
    array = np.asarray(value)
    if array.dtype.kind != "O":
        arrays[name] = array
        return {"array": name}
    if array.ndim != 1 or not all(isinstance(item, str) for item in array):
        raise TypeError(f"{name} cannot be saved: it is a {type(value).__name__}")
    return {"strings": array.tolist()}


def _decode(node: Any, arrays: Any) -> Any:
    def each(nodes: dict[str, Any]) -> dict[str, Any]:
        return {key: _decode(item, arrays) for key, item in nodes.items()}

    match node:
        case {"array": name}:
            return arrays[name]
        case {"strings": strings}:
            return np.array(strings, object)
        case {"list": items}:
            return [_decode(item, arrays) for item in items]
        case {"tuple": items}:
            return tuple(_decode(item, arrays) for item in items)
        case {"dict": items}:
            return each(items)
        case {"record": kind, "fields": fields} if kind in _RECORDS:
            return getattr(reports, kind)(**each(fields))
        case dict():
            raise ValueError("it holds an entry of an unknown kind")
    return node


def save(obj: Any, path: str | os.PathLike[str]) -> None:
    """Writes a decomposition, a `Moments` or a fitted model to exactly `path`.

    A save that is interrupted leaves any old file whole.
    """
    kind = type(obj).__name__
    if kind not in _KINDS or type(obj) is not _class_of(kind):
        raise TypeError(f"obj must be one of {', '.join(_KINDS)}, but is a {kind}")
    if kind in _MODELS and not hasattr(obj, "report_"):
        raise ValueError(f"This {kind} is not fitted yet, so there is nothing to save")
    state = obj.__getstate__() if kind == "Moments" else vars(obj)
    arrays: dict[str, Any] = {}
    public = _encode({name: value for name, value in state.items() if not name.startswith("_")}, arrays, "")
    header = json.dumps({"version": FORMAT_VERSION, "kind": kind, "state": public})
    arrays[_HEADER] = np.frombuffer(header.encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def is_saved(path: str | os.PathLike[str]) -> bool:
    """Whether `save` wrote this file."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{_HEADER}.npy" in archive.namelist()


def _rebuild(kind: str, state: dict[str, Any]) -> Any:
    cls = _class_of(kind)
    if kind in _MODELS:
        model = cls(**{name: value for name, value in state.items() if name in cls().get_params()})
        vars(model).update({name: value for name, value in state.items() if name.endswith("_")})
        model._prepare()
        return model
    if kind == "Moments":
        moments = cls.__new__(cls)
        moments.__setstate__(state)
        return moments
    return cls(**state)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads what `save` wrote, in this release or an earlier one. It runs no code from the file."""
    with open(path, "rb") as file:
        try:
            if not is_saved(path):
                raise ValueError("it was cut short, or is another kind of file")
            with np.load(file, allow_pickle=False) as arrays:
                header = json.loads(arrays[_HEADER].tobytes())
                if header["version"] > FORMAT_VERSION:
                    raise ValueError(
                        f"it has format version {header['version']}, which needs a newer jennrich"
                    )
                if header["kind"] not in _KINDS:
                    raise ValueError(f"it holds an unknown kind of result, {header['kind']!r}")
                return _rebuild(header["kind"], _decode(header["state"], arrays))
        except ValueError as error:
            cause = str(error)
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            OSError,
            LookupError,
            TypeError,
            AttributeError,
            RuntimeError,
        ) as error:
            cause = f"it is damaged ({error})"
    raise ValueError(f"{path}: cannot be read as a result saved by jennrich: {cause}")
