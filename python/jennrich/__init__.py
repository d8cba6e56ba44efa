"""Hidden structure from third moments: tensor decompositions, Gaussian mixtures and topic models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _threads, corrections
from ._core import instruction_set
from .cross_moments import CrossMoments
from .models import catalogue
from .moments import Moments
from .reports import FitWarning
from .tensors.algebra import contract, khatri_rao, unfold
from .tensors.decomposition import Decomposition, SymmetricDecomposition, decompose, decompose_symmetric
from .whitening import Whitening, whiten

if TYPE_CHECKING:
    from .data.files import read
    from .models.mixture import GaussianMixture, SphericalGaussianMixture
    from .models.topics import LatentDirichletAllocation
    from .saving import load, save

__version__ = "0.1.0"

_threads.read_thread_limit()

# These load on first use, as the models do.
_HOMES = {
    "load": ".saving",
    "read": ".data.files",
    "save": ".saving",
}

__all__ = [
    "CrossMoments",
    "Decomposition",
    "FitWarning",
    "GaussianMixture",
    "LatentDirichletAllocation",
    "Moments",
    "SphericalGaussianMixture",
    "SymmetricDecomposition",
    "Whitening",
    "contract",
    "corrections",
    "decompose",
    "decompose_symmetric",
    "instruction_set",
    "khatri_rao",
    "load",
    "read",
    "save",
    "unfold",
    "whiten",
]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module(".plot", __name__)
    if name in catalogue.FOLDERS:
        return catalogue.entry_named(name).estimator
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
