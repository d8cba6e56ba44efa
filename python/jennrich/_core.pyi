"""The extension. Its arguments have been checked, and zero threads means all that are available."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ._checks import Array
from .data import Chunk
from .models.topics.corpus import LengthHistogram
from .models.topics.parameters import TopicModel
from .models.topics.word_moments import WordWeighting

_Terms: TypeAlias = tuple[Array, Sequence[Array]]
_Maps: TypeAlias = Sequence[Array | None]
_Matrix: TypeAlias = Array | Callable[[Array], Array]
_Block: TypeAlias = tuple[Array, Array | None, int]
_Mixture: TypeAlias = tuple[Array, Array, Array]
_MixtureSums: TypeAlias = tuple[float, Array, Array, Array]
_MixtureFit: TypeAlias = tuple[_Mixture, float, float, int]

def instruction_set() -> str: ...
def available_threads() -> int: ...
def set_thread_limit(setting: str) -> None: ...
def require_memory(n_bytes: float, purpose: str) -> None: ...
def uniform_draws(seed: int, first: int, count: int) -> Array: ...
def checksum(rows: Array) -> int: ...
def noise_edge(rows: float, cols: float, margin: float) -> float: ...

class Cancellation:
    """Once cancelled, calls made in its `with` block raise KeyboardInterrupt. It pickles as a new one."""

    def cancel(self) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *details: object) -> None: ...

# Tensors

class RankDeficientError(ValueError): ...

class Settings:
    def __init__(
        self,
        refine: bool,
        nonnegative: bool,
        init: _Terms | None,
        max_iter: int,
        tol: float,
        seed: int,
        n_threads: int,
        /,
    ) -> None: ...

def contract(tensor: Array, maps: _Maps, n_threads: int, /) -> Array: ...
def contract_terms(terms: _Terms, maps: _Maps, n_threads: int, /) -> Array: ...
def khatri_rao(a: Array, b: Array, /) -> Array: ...
def decompose(
    tensor: Array, rank: int, settings: Settings, /
) -> tuple[Array, list[Array], dict[str, Any]]: ...
def decompose_symmetric(
    tensor: Array, second_moment: Array | None, rank: int, settings: Settings, /
) -> tuple[Array, Array, dict[str, Any]]: ...
def project(
    terms: _Terms, samples: Array, mode: int, nonnegative: bool, n_threads: int, /
) -> tuple[Array, Array]: ...

# Moments

class Moments:
    def __init__(self, n_features: int, projection: Array | None, /) -> None: ...
    @staticmethod
    def from_state(
        n_samples: int, pivot: Array, pivot_weight: float, sums: Array, projection: Array | None, /
    ) -> Moments: ...
    def state(self) -> tuple[int, Array, float, Array]: ...
    def update(self, block: _Block, n_threads: int, /) -> None: ...
    def merge(self, other: Moments, /) -> None: ...
    def n_samples(self) -> int: ...
    def total_weight(self) -> float: ...
    def mean(self) -> Array: ...
    def raw2(self) -> Array: ...
    def raw3(self) -> Array: ...
    def central2(self) -> Array: ...
    def central3(self) -> Array: ...

def leading_eigenpairs(
    matrix: _Matrix,
    size: int,
    count: int,
    max_products: int,
    tol: float,
    start: Array | None,
    seed: int,
    n_threads: int,
    /,
) -> tuple[Array, Array]: ...
def whiten(
    matrix: _Matrix, size: int, rank: int, seed: int, n_threads: int, /
) -> tuple[Array, Array, Array, bool]: ...

# Gaussian mixtures

def scatter(
    block: _Block, origin: Array, basis: Array | None, n_threads: int, /
) -> tuple[float, Array, Array, Array]: ...
def projected_cube(block: _Block, origin: Array, scale: float, basis: Array, n_threads: int, /) -> Array: ...
def expectation(block: _Block, mixture: _Mixture, n_threads: int, /) -> _MixtureSums: ...
def maximisation(
    mixture: _Mixture, sums: _MixtureSums, shared: bool, least_variance: float, /
) -> _MixtureFit: ...
def run_em(
    block: _Block,
    mixture: _Mixture,
    shared: bool,
    least_variance: float,
    max_iter: int,
    tol: float,
    n_threads: int,
    /,
) -> _MixtureFit: ...
def predict(
    block: _Block,
    mixture: _Mixture,
    n_threads: int,
    /,
    labels: Array | None = None,
    margins: Array | None = None,
    probabilities: Array | None = None,
    log_densities: Array | None = None,
) -> None: ...
def propose_splits(
    block: _Block, mixture: _Mixture, seed: int, n_threads: int, /
) -> tuple[_Mixture, Array]: ...

# Topics

class WordCounts(NamedTuple):
    by_word: Array
    by_document: Array
    n_fractional: int

class WordTriples(NamedTuple):
    weight: float
    first: Array
    cube: Array
    repeats: Array

class WhiteningMaps(NamedTuple):
    map: Array
    inverse: Array

class TopicSums(NamedTuple):
    log_likelihood: float
    counts: Array
    draws: Array

class DocumentTopics(NamedTuple):
    proportions: Array
    log_likelihoods: Array

def count_words(chunk: Chunk) -> WordCounts: ...
def pair_product(chunk: Chunk, weighting: WordWeighting, block: Array) -> Array: ...
def word_triples(
    chunk: Chunk, weighting: WordWeighting, basis: Array, sampling_rate: float, seed: int
) -> WordTriples: ...
def repeats_cube(basis: Array, repeats: Array, weighting: WordWeighting, n_threads: int) -> Array: ...
def whitening_from(values: Array, vectors: Array) -> WhiteningMaps: ...
def topic_expectation(chunk: Chunk, model: TopicModel, seed: int) -> TopicSums: ...
def infer_topics(chunk: Chunk, model: TopicModel) -> DocumentTopics: ...
def topic_table(counts: Array, smoothing: float, alpha0: float, n_threads: int) -> Array: ...
def fit_alpha0(n_draws: float, histogram: LengthHistogram, start: float) -> float: ...
