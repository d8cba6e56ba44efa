"""Problems with a known answer, for the tests and the benchmarks."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist


def dense(factors, weights=1):
    a, b, c = factors
    return ((a * weights)[:, None] * b).reshape(-1, a.shape[1]).dot(c.T).reshape(len(a), len(b), len(c))


def tensor(shape, rank, noise=0.0, collinearity=0.0, seed=0, kind="real"):
    """A tensor and its factors. `noise` is relative to the signal's norm."""
    random = np.random.default_rng(seed)
    draw = {
        "real": random.standard_normal,
        "positive": lambda size: random.random(size) ** 2,
        "complex": lambda size: random.standard_normal(size) + 1j * random.standard_normal(size),
    }[kind]
    factors = [
        np.sqrt(1 - collinearity) * draw((n, rank)) + np.sqrt(collinearity) * draw((n, 1)) for n in shape
    ]
    values = dense(factors)
    deviation = noise * np.linalg.norm(values) / np.sqrt(values.size)
    for part in values if noise else ():
        part += deviation * random.standard_normal(part.shape)
    return values, factors


def mixture(n_rows, n_features, k, separation=9.0, unequal=False, seed=0):
    """Rows, and the weights, means and variances that they were drawn from."""
    random = np.random.default_rng(seed)
    weights = random.uniform(1, 3, k)
    weights /= weights.sum()
    means = random.standard_normal((k, n_features)) * separation / np.sqrt(2 * n_features)
    variances = random.uniform(0.5, 1.5, k) if unequal else np.ones(k)
    labels = random.choice(k, n_rows, p=weights)
    rows = random.standard_normal((n_rows, n_features))
    rows *= np.sqrt(variances)[labels, None]
    rows += means[labels]
    return rows, (weights, means, variances)


def ellipsoids(kind, n_rows, n_features, k, separation=9.0, seed=0):
    """Rows whose columns have unrelated units, their labels, and the truth as a start for EM."""
    random = np.random.default_rng(seed)
    units = 10 ** random.uniform(-2, 2, n_features)
    weights = random.dirichlet(np.full(k, 8.0))
    means = random.standard_normal((k, n_features)) * separation / np.sqrt(2 * n_features) * units
    roots = np.eye(n_features) * random.uniform(0.6, 1.5, (k, n_features, 1))
    if kind != "diag":
        roots = roots @ np.linalg.qr(random.standard_normal(roots.shape))[0]
    roots = units * (roots[np.zeros(k, int)] if kind == "tied" else roots)
    labels = random.choice(k, n_rows, p=weights)
    rows = random.standard_normal((n_rows, n_features))
    for j in range(k):
        rows[labels == j] = means[j] + rows[labels == j] @ roots[j]
    matrices = np.linalg.inv(roots.swapaxes(1, 2) @ roots)
    precisions = {"diag": np.diagonal(matrices, 0, 1, 2), "tied": matrices[0], "full": matrices}[kind]
    return rows, labels, {"weights_init": weights, "means_init": means, "precisions_init": precisions}


def corpus(n_documents, n_words, k, alpha0=1.0, length=40, seed=0):
    """Counts, and the topics and prior shares that they were drawn from. Some documents are empty."""
    random = np.random.default_rng(seed)
    topics = random.dirichlet(np.full(n_words, 0.04), k)
    shares = random.uniform(1, 2, k)
    shares /= shares.sum()
    blocks = []
    for first in range(0, n_documents, 50_000):
        n = min(50_000, n_documents - first)
        mixes = random.dirichlet(alpha0 * shares, n) if alpha0 else np.eye(k)[random.choice(k, n, p=shares)]
        from_topic = random.multinomial(random.integers(0, 2 * length, n), mixes)
        documents = np.repeat(np.tile(np.arange(n), k), from_topic.T.ravel())
        words = np.concatenate(
            [random.choice(n_words, m, p=p) for m, p in zip(from_topic.sum(axis=0), topics, strict=True)]
        )
        entries = (np.ones(len(words), np.float32), (documents.astype(np.int32), words.astype(np.int32)))
        blocks.append(sp.csr_array(entries, (n, n_words)))
    return sp.vstack(blocks, format="csr"), (topics, shares)


def line_up(found, truth, metric="euclidean"):
    """The order that matches the rows of `found` to those of `truth`, and the worst distance left."""
    assert len(found) == len(truth)
    distances = cdist(truth, found, metric)
    rows, order = linear_sum_assignment(distances)
    return order, distances[rows, order].max()


def error(found, truth):
    """Relative, over the entries that `truth` has."""
    known = ~np.isnan(truth)
    return np.linalg.norm((found - truth)[known]) / np.linalg.norm(truth[known])
