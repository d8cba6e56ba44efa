"""The extension. Its arguments have been checked, and zero threads means all that are available."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeAlias, TypeVar, type_check_only

from ._checks import Array
from .data import Chunk
from .models.topics.corpus import LengthHistogram
from .models.topics.parameters import TopicModel
from .models.topics.word_moments import WordWeighting
from .reports import Start

_Matrix: TypeAlias = Array | Callable[[Array], Array]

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

class Terms(NamedTuple):
    weights: Array
    factors: list[Array]

class DecomposeOptions(NamedTuple):
    refine: bool
    nonnegative: bool
    init: Terms | None
    max_iter: int
    tol: float
    seed: int
    n_threads: int

class CpStartTrial(NamedTuple):
    start: Start
    objective: float

class CpRankTrial(NamedTuple):
    rank: int
    relative_error: float
    core_consistency: float
    accepted: bool

class CpReport(NamedTuple):
    relative_error: float
    converged: bool
    n_iter: int
    start: Start
    starts: list[CpStartTrial]
    n_moves: int
    unique: bool
    core_consistency: float
    degenerate: bool
    complex_only: bool
    spectrum: list[float]
    rank_trials: list[CpRankTrial]

class CpFit(NamedTuple):
    weights: Array
    factors: list[Array]
    report: CpReport

class SymmetricCpFit(NamedTuple):
    weights: Array
    vectors: Array
    report: CpReport

class CpProjection(NamedTuple):
    scores: Array
    residuals: Array

def contract(tensor: Array, maps: Sequence[Array | None], n_threads: int) -> Array: ...
def contract_terms(terms: Terms, maps: Sequence[Array | None], n_threads: int) -> Array: ...
def khatri_rao(a: Array, b: Array) -> Array: ...
def decompose(tensor: Array, rank: int, options: DecomposeOptions) -> CpFit: ...
def decompose_symmetric(
    tensor: Array, second_moment: Array | None, rank: int, options: DecomposeOptions
) -> SymmetricCpFit: ...
def project(terms: Terms, samples: Array, mode: int, nonnegative: bool, n_threads: int) -> CpProjection: ...

# Moments

class MomentsState(NamedTuple):
    n_samples: int
    pivot: Array
    pivot_weight: float
    sums: Array

class ViewPairs(NamedTuple):
    first_second: Array
    first_third: Array
    second_third: Array

_Second = TypeVar("_Second")

@type_check_only
class Accumulator(Generic[_Second]):
    def state(self) -> MomentsState: ...
    def update(self, rows: Array, weights: Array | None, first_row: int, n_threads: int) -> None: ...
    def merge(self, other: Accumulator[_Second]) -> None: ...
    def n_samples(self) -> int: ...
    def total_weight(self) -> float: ...
    def mean(self) -> Array: ...
    def raw2(self) -> _Second: ...
    def raw3(self) -> Array: ...
    def central2(self) -> _Second: ...
    def central3(self) -> Array: ...

class Moments(Accumulator[Array]):
    def __init__(self, n_features: int, projection: Array | None) -> None: ...
    @staticmethod
    def from_state(state: MomentsState, projection: Array | None) -> Moments: ...

class CrossMoments(Accumulator[ViewPairs]):
    def __init__(self, view_sizes: Sequence[int], projections: Sequence[Array | None]) -> None: ...
    @staticmethod
    def from_state(
        state: MomentsState, view_sizes: Sequence[int], projections: Sequence[Array | None]
    ) -> CrossMoments: ...

# Eigenpairs

class Eigenpairs(NamedTuple):
    values: Array
    vectors: Array
    residuals: Array

class Whitening(NamedTuple):
    map: Array
    inverse: Array
    spectrum: Array
    converged: bool

def leading_eigenpairs(
    matrix: _Matrix,
    *,
    size: int,
    count: int,
    n_products: int,
    start: Array | None = None,
    seed: int,
    n_threads: int,
) -> Eigenpairs: ...
def whiten(matrix: _Matrix, *, size: int, rank: int, seed: int, n_threads: int) -> Whitening: ...
def whitening_from(values: Array, vectors: Array) -> Whitening: ...

# Moments of wide rows

class Scatter(NamedTuple):
    weight: float
    weight_norm: float
    pivot: Array
    sums: Array
    squares: Array
    products: Array | None
    lowest: Array
    highest: Array

def scatter(chunk: Chunk, *, diagonal: bool, allow_gaps: bool, rough: bool = False) -> Scatter: ...
def merge_scatters(a: Scatter, b: Scatter) -> Scatter: ...
def centre_scatter(scatter: Scatter) -> Scatter: ...
def scatter_times(origin: Array, block: Array, chunk: Chunk) -> Array: ...
def projected_cube(origin: Array, scale: float, basis: Array, chunk: Chunk) -> Array: ...

# EM

_Parameters = TypeVar("_Parameters")

class Convergence:
    n_iter: int
    gain: float
    converged: bool

class Steps(Generic[_Parameters]):
    """Where `n_iter` steps of EM led, and what the last one gained."""

    parameters: _Parameters
    lower_bound: float
    gain: float
    n_iter: int
    misfit: float
    creeps: bool

class EmOptions(NamedTuple):
    max_iter: int
    tol: float
    to_optimum: bool
    creeps: bool

def run_em(step: Callable[[], float], max_iter: int, tol: float) -> Convergence: ...

# Families

class Family: ...

class Spherical(Family):
    def __init__(self, shared: bool, least_variance: float) -> None: ...

class Regularisation(NamedTuple):
    variances: Array
    collapsed: Array
    floors: Array
    unrewarded: Array
    row_weight: float
    ridge: float

class Diagonal(Family):
    def __init__(self, regularisation: Regularisation | None, is_spherical: bool) -> None: ...

class Tied(Family):
    def __init__(self, regularisation: Regularisation | None) -> None: ...

class Full(Family):
    def __init__(self, regularisation: Regularisation | None) -> None: ...

def pack_covariance(matrix: Array) -> Array: ...

# Mixtures

class Mixture(NamedTuple):
    weights: Array
    means: Array
    dispersions: Array
    tied: Array | None

class Expectation(NamedTuple):
    log_likelihood: float
    counts: Array
    sums: Array
    misfit: float

class SplitChoice(NamedTuple):
    n_splits: int
    widest: bool
    boosts: Array
    seed: int

class MixtureModel:
    def __init__(self, family: Family) -> None: ...
    def size(self, parameters: Mixture) -> int: ...
    def n_parameters(self, size: int, n_features: int) -> int: ...
    def expectation(self, parameters: Mixture, chunk: Chunk) -> Expectation: ...
    def maximisation(self, parameters: Mixture, expectation: Expectation) -> Steps[Mixture]: ...
    def fit(self, parameters: Mixture, chunk: Chunk, options: EmOptions) -> Steps[Mixture]: ...
    def fit_by(
        self, parameters: Mixture, expect: Callable[[Mixture], Expectation], options: EmOptions
    ) -> Steps[Mixture]: ...
    def least_plausible(self, parameters: Mixture) -> float: ...
    def label_cost(self, parameters: Mixture, sample: Chunk) -> float: ...
    def labels(self, parameters: Mixture, chunk: Chunk) -> Array: ...
    def probabilities(self, parameters: Mixture, chunk: Chunk) -> Array: ...
    def log_densities(self, parameters: Mixture, chunk: Chunk) -> Array: ...
    def split(self, parameters: Mixture, sample: Chunk, n_rows: float, choice: SplitChoice) -> Mixture: ...
    def join(self, parameters: Mixture, count: int, handicaps: Array) -> Mixture: ...
    def drop(self, parameters: Mixture, sample: Chunk, n_rows: float, count: int) -> Mixture: ...
    def widened(self, parameters: Mixture, n_rows: float) -> Mixture: ...
    def collapse_reward(self, parameters: Mixture, n_rows: float) -> float: ...

# Many components

class Truncated(NamedTuple):
    """An `Expectation`, and each row's likeliest components if they were asked for."""

    log_likelihood: float
    counts: Array
    sums: Array
    misfit: float
    shortlists: Array

class Halves(NamedTuple):
    first_means: Array
    second_means: Array
    variances: Array
    fractions: Array

class Slices(NamedTuple):
    slices: Array
    with_outside: Array

class JointEigenvectors(NamedTuple):
    vectors: Array
    residual: float
    n_iter: int
    converged: bool

def truncated_expectation(
    mixture: Mixture, chunk: Chunk, *, known: Array | None, rank: bool
) -> Truncated: ...
def halve_components(mixture: Mixture, chunk: Chunk, labels: Array, *, least_rows: int) -> Halves: ...
def projected_slices(origin: Array, scale: float, basis: Array, mixes: Array, chunk: Chunk) -> Slices: ...
def joint_eigenvectors(slices: Array, *, seed: int, n_threads: int) -> JointEigenvectors: ...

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
def topic_expectation(chunk: Chunk, model: TopicModel, seed: int) -> TopicSums: ...
def infer_topics(chunk: Chunk, model: TopicModel) -> DocumentTopics: ...
def topic_table(counts: Array, smoothing: float, alpha0: float, n_threads: int) -> Array: ...
def fit_alpha0(n_draws: float, histogram: LengthHistogram, start: float) -> float: ...
