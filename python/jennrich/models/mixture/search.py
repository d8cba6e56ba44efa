"""For data that moments cannot identify: a competing start, and moves judged by likelihood, on a sample."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ... import _core
from ..._checks import Array
from ...data import Chunk
from ...reports import SizeTrial, StartTrial
from .algebraic import Mixture
from .em import EM, Fit

_SHORT_RUN, _LONG_RUN = 4, 40
_PATIENCE = 6


def n_parameters(n_components: int, n_features: int, shared: bool) -> int:
    return n_components * (n_features + 1) - 1 + (1 if shared else n_components)


class Search:
    def __init__(self, sample: Chunk, em: EM, seed: int) -> None:
        self.sample, self.em, self.random = sample, em, np.random.default_rng(seed)
        n_rows, self.n_features = sample.rows.shape
        self.weights = None if sample.weights is None else sample.weights / sample.weights.mean()
        self.n_rows = n_rows if self.weights is None else n_rows / float(np.square(self.weights).mean())
        # Log-likelihoods grow with the number of features, and so do the differences that matter.
        self.tol = 1e-4 * (2 + self.n_features)
        self.dropped: list[StartTrial] = []

    def settle(self, fit: Fit, max_iter: int = _LONG_RUN) -> Fit:
        return self.em.on_chunk(self.sample, fit, max_iter, self.tol)

    def score(self, fit: Fit) -> float:
        """The likelihood, without the boundless reward for shrinking a component onto a point."""
        weights, _, variances = fit.mixture
        pooled = weights @ variances
        rewards = weights * np.log(np.maximum(pooled / variances, 1)) * self._collapsed(fit.mixture)
        return float(fit.lower_bound - self.n_features / 2 * rewards.sum())

    def better(self, fit: Fit, than: Fit) -> bool:
        return self.score(fit) > self.score(than) + self.tol

    def best_of(self, size: int, algebraic: Fit | None, whole: Fit) -> Fit:
        """The algebraic answer if there is one, against repeated splitting of `whole`; then swaps."""
        best = self.settle(self.grow(whole, size, widest=True))
        if algebraic is not None:
            algebraic = self.settle(algebraic)
            best, loser = (best, algebraic) if self.better(best, algebraic) else (algebraic, best)
            self.dropped.append(loser.trial)
        return self.swap(best)

    def grow(self, fit: Fit, size: int, *, widest: bool = False) -> Fit:
        while (count := len(fit.mixture.weights)) < size:
            fit = self.settle(
                self.split(fit, min(size - count, max(1, 2 * count // 3)), widest=widest), _SHORT_RUN
            )
        return fit

    def swap(self, best: Fit) -> Fit:
        """Splits the most promising components, and drops or joins as many others, ever fewer at a time."""
        size = len(best.mixture.weights)
        count, failures = min(size // 2, max(3, size // 6)), 0
        for _ in range(20 + size if size > 1 else 0):
            if failures % 2:
                rival = self.split(
                    self.settle(self.join(best, count, jitter=failures > 1), 2),
                    count,
                    jitter=failures > 1,
                    widest=failures == 3,
                )
            else:
                rival = self.drop(
                    self.settle(self.split(best, count, jitter=failures > 1), _SHORT_RUN), count
                )
            if self.better(rival := self.settle(rival), best):
                best = rival.moved()
            elif (failures := failures + 1) >= _PATIENCE and count == 1:
                break
            else:
                count = (count + 1) // 2
        return best

    def join(self, fit: Fit, count: int, jitter: float = 0) -> Fit:
        """Replaces the pairs that one component would describe nearly as well, such as two halves."""
        weights, means, variances = (part.copy() for part in fit.mixture)
        pairs = weights[:, None] + weights
        own = weights[:, None] / pairs
        distances = squareform(pdist(means, "sqeuclidean"))
        joint = (own * variances[:, None]) + own.T * variances + own * own.T * distances / self.n_features
        half = weights[:, None] * (self.n_features / 2 * np.log(joint / variances[:, None]) + np.log(own))
        losses = half + half.T + jitter * pairs * self.random.exponential(0.3, pairs.shape)
        np.fill_diagonal(losses, np.inf)
        kept = np.ones(len(weights), bool)
        for _ in range(count):
            i, j = np.unravel_index(losses.argmin(), losses.shape)
            weights[i], means[i], variances[i] = (
                pairs[i, j],
                own[i, j] * means[i] + own[j, i] * means[j],
                joint[i, j],
            )
            losses[[i, j]] = losses[:, [i, j]] = np.inf
            kept[j] = False
        return fit.reshaped(Mixture(weights, means, variances).pick(kept))

    def split(self, fit: Fit, count: int, jitter: float = 0, *, widest: bool = False) -> Fit:
        """Cuts the components that look least Gaussian, or those that hold the most squared distance."""
        seed = int(self.random.integers(2**62))
        halves, gains = _core.propose_splits(self.sample.block, fit.mixture, seed, self.sample.n_threads)
        size = len(gains)
        too_few = halves[0].reshape(size, 2).min(axis=1) * self.n_rows < 2.5
        hopeless = too_few & (gains * self.n_rows < 10 * self.n_features)
        if widest:
            gains = fit.mixture.weights * (fit.mixture.variances - halves[2][::2])
        gains = np.where(hopeless, -np.inf, gains)
        chosen = np.argsort(-gains * np.exp(jitter * self.random.normal(size=size)), kind="stable")[:count]
        kept = np.ones(3 * size, bool)
        kept[size:] = kept[chosen] = False
        kept[size + 2 * chosen] = kept[size + 2 * chosen + 1] = True
        joined = (np.concatenate(pair)[kept] for pair in zip(fit.mixture, halves, strict=True))
        return fit.reshaped(Mixture(*joined))

    def drop(self, fit: Fit, count: int) -> Fit:
        """A component is as useful as the likelihood that its rows would lose without it."""
        weights, means, variances = fit.mixture
        fair = Mixture(weights, means, np.where(self._collapsed(fit.mixture), weights @ variances, variances))
        labels, margins = np.empty(len(self.sample.rows), np.int64), np.empty(len(self.sample.rows))
        _core.predict(self.sample.block, fair, self.sample.n_threads, labels=labels, margins=margins)
        losses = np.bincount(
            labels, margins if self.weights is None else margins * self.weights, len(weights)
        )
        # Each of two twins looks useless beside the other, so dropping one protects its nearest neighbour.
        kept = np.ones(len(weights), bool)
        for _ in range(count):
            least = np.flatnonzero(kept)[losses[kept].argmin()]
            kept[least] = False
            losses[np.where(kept, np.square(means - means[least]).sum(axis=1), np.inf).argmin()] = np.inf
        return fit.reshaped(fit.mixture.pick(kept))

    def choose_size(self, first: Fit, most: int, *, may_shrink: bool) -> tuple[Fit, tuple[SizeTrial, ...]]:
        """Adds components while the BIC falls, then takes away those that do not pay for themselves."""
        trials: dict[int, float] = {}

        def bic(fit: Fit) -> float:
            size = len(fit.mixture.weights)
            penalty = n_parameters(size, self.n_features, self.em.shared) * np.log(max(self.n_rows, 2))
            value = float(penalty - 2 * self.n_rows * self.score(fit))
            trials[size] = min(value, trials.get(size, np.inf))
            return value

        best = first = self.settle(first)
        bic(first)
        # One split can miss clusters that lie evenly spread, so larger steps are tried as well.
        while (size := len(best.mixture.weights)) < most:
            targets = sorted(
                {min(most, target) for target in (size + 1, size + 3, 2 * size + 2)}, reverse=True
            )
            rivals = (self.settle(self.grow(best, target)) for target in targets)
            if (rival := next((rival for rival in rivals if bic(rival) < bic(best)), None)) is None:
                break
            best = rival.moved()
        if best is first and not may_shrink:
            return best, _listed(trials)
        count = len(best.mixture.weights) // 4
        while len(best.mixture.weights) > 1:
            count = max(1, min(count, len(best.mixture.weights) // 4))
            rival = self.settle(self.drop(best, count))
            if count == 1 and bic(rival) >= bic(best):
                rival = self.swap(rival)
            if bic(rival) < bic(best):
                best = rival.moved()
            elif not (count := count // 2):
                break
        best = self.swap(best)
        bic(best)
        if first.start == "jennrich" and len(best.mixture.weights) != len(first.mixture.weights):
            # The algebraic solution was of another size.
            self.dropped.append(first.trial)
            best = best._replace(start="fallback")
        return best, _listed(trials)

    def _collapsed(self, mixture: Mixture) -> Array:
        weights, _, variances = mixture
        floor = max(1e-10 * float(weights @ variances), self.em.least_variance)
        return np.asarray((weights * self.n_rows < 2.5) | (variances <= 100 * floor))


def _listed(trials: dict[int, float]) -> tuple[SizeTrial, ...]:
    return tuple(SizeTrial(*trial) for trial in sorted(trials.items()))
