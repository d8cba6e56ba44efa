import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import jennrich as jr
import planted
from jennrich import LatentDirichletAllocation


def distance(model, topics):
    return planted.line_up(model.get_topics(), topics, "cityblock")[1]


def as_texts(counts):
    return [
        [f"w{word}" for word in np.repeat(row.indices, row.data.astype(int))] for row in sp.csr_matrix(counts)
    ]


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize(("alpha0", "length"), [(0.4, 40), (3, 60), (1, 5)])
def test_topics_size_and_prior_are_recovered(alpha0, length, refine):
    counts, (topics, shares) = planted.corpus(60_000, 400, 6, alpha0, length)
    model = LatentDirichletAllocation("auto", refine=refine).fit(counts)
    order, worst = planted.line_up(model.get_topics(), topics, "cityblock")
    assert worst < 0.12
    assert_allclose(model.doc_topic_prior_[order], alpha0 * shares, rtol=0.2)
    assert (
        model.report_.start == "jennrich"
        and model.report_.spectrum[5] > model.report_.noise_level > model.report_.spectrum[6]
    )
    assert (np.diff(model.components_.sum(axis=1)) <= 0).all()


@pytest.mark.parametrize("refine", [False, True])
def test_one_topic_a_document(refine):
    counts, (topics, shares) = planted.corpus(20_000, 300, 4, alpha0=0)
    model = LatentDirichletAllocation(4, alpha0=0, refine=refine).fit(counts)
    order, worst = planted.line_up(model.get_topics(), topics, "cityblock")
    assert worst < 0.05 and not model.doc_topic_prior_.any()
    assert_allclose(model.weights_[order], shares, atol=0.02)
    assert np.median(model.transform(counts).max(axis=1)) > 0.999


def test_fewer_topics_than_the_corpus_has_still_differ(counts, lda):
    nearest = lda.get_topics() @ LatentDirichletAllocation(2).fit(counts).get_topics().T
    assert set(nearest.argmax(axis=1)) == {0, 1} and np.median(nearest.max(axis=1) / nearest.min(axis=1)) > 3


def test_a_given_alpha0_is_kept(counts):
    assert LatentDirichletAllocation(5, alpha0=2.5).fit(counts).doc_topic_prior_.sum() == pytest.approx(2.5)


def test_too_many_topics_are_still_usable(counts, lda):
    with pytest.warns(jr.FitWarning, match="Only 5 of the 9"):
        model = LatentDirichletAllocation(9).fit(counts)
    assert model.components_.shape == (9, 300) and model.components_.min() > 0
    assert planted.line_up(model.get_topics()[:5], lda.get_topics(), "cityblock")[1] < 0.1
    assert model.perplexity(counts) < 1.02 * lda.perplexity(counts)


@pytest.mark.parametrize("scale", [1, 1e-4])
def test_fractional_weights_get_a_sound_fit_and_a_warning(counts, lda, scale):
    weights = TfidfTransformer().fit_transform(counts) * scale
    with pytest.warns(jr.FitWarning, match="expects counts"):
        model = LatentDirichletAllocation(5).fit(weights)
    order, worst = planted.line_up(model.get_topics(), lda.get_topics(), "cityblock")
    assert worst < 0.6
    assert (
        model.transform(weights)[:, order].argmax(axis=1) == lda.transform(counts).argmax(axis=1)
    ).mean() > 0.9


def test_documents_too_short_for_moments():
    pairs = np.zeros((2000, 6), int)
    for document, (first, second) in enumerate(np.random.default_rng(0).integers(0, 3, (2000, 2))):
        np.add.at(pairs[document], 3 * (document % 2) + np.array([first, second]), 1)
    with pytest.warns(jr.FitWarning):
        model = LatentDirichletAllocation(2).fit(pairs)
    assert model.report_.start == "fallback"
    assert distance(model, np.kron(np.eye(2), np.ones(3) / 3)) < 0.3
    with pytest.raises(ValueError, match="three words"):
        model.set_params(refine=False).fit(pairs)


def test_an_awkward_corpus(counts, lda):
    huge = sp.csr_array(np.rint(30_000 * lda.get_topics()[:2]))
    by_class = counts[lda.transform(counts).argmax(axis=1).argsort()]
    awkward = sp.vstack([by_class, huge, counts[:300], sp.csr_array((50, 300)), sp.eye_array(20, 300)])
    model = LatentDirichletAllocation(5).fit(sp.hstack([awkward, sp.csr_array((awkward.shape[0], 4))]))
    assert model.components_.min() > 0
    assert distance(model, np.pad(lda.get_topics(), [(0, 0), (0, 4)])) < 0.05


def with_repeated_unsorted_indices(counts):
    repeats = counts.data.astype(int)
    starts = np.concatenate([[0], counts.sum(axis=1).astype(np.int64).cumsum()])
    words = np.concatenate(
        [part[::-1] for part in np.split(np.repeat(counts.indices, repeats), starts[1:-1])]
    )
    return sp.csr_array((np.ones(len(words), np.uint8), words.astype(np.int64), starts), counts.shape)


@pytest.mark.parametrize(
    "form",
    [
        sp.coo_array,
        sp.csc_matrix,
        sp.lil_array,
        sp.dok_array,
        sp.bsr_array,
        sp.csr_array.toarray,
        with_repeated_unsorted_indices,
    ],
)
def test_every_format_gives_the_same_topics(counts, lda, form):
    assert_array_equal(LatentDirichletAllocation(5).fit(form(counts)).components_, lda.components_)


@pytest.mark.parametrize(
    ("array", "at", "value"),
    [("indices", 3, 300), ("indices", 3, -1), ("indptr", 9, 10**6), ("indptr", -1, 10**7)],
)
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csc_array])
def test_malformed_matrices_are_refused(counts, lda, kind, array, at, value):
    broken = kind(counts[:300], copy=True)
    getattr(broken, array)[at] = value
    for call in LatentDirichletAllocation(2).fit, lda.transform:
        with pytest.raises(ValueError, match="malformed"):
            call(broken)


def test_the_same_bits_on_any_number_of_threads(counts, lda):
    for n_threads in 1, 5:
        assert_array_equal(
            LatentDirichletAllocation(5, n_threads=n_threads).fit(counts).components_, lda.components_
        )


def test_transform_and_perplexity(counts, lda):
    shares, topics = lda.transform(counts), lda.get_topics()
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(lda.transform(counts[11:12])[0], shares[11])
    assert_allclose(lda.transform(np.zeros((1, 300)))[0], lda.weights_)
    long = np.rint(5000 * (np.array([0.7, 0.3]) @ topics[:2]))[None]
    assert_allclose(lda.transform(long)[0], [0.7, 0.3, 0, 0, 0], atol=0.01)
    assert lda.perplexity(sp.vstack([counts] * 3)) == pytest.approx(lda.perplexity(counts))
    assert lda.score(np.eye(300)[[7]]) == pytest.approx(np.log(lda.weights_ @ topics[:, 7]), rel=1e-4)


def test_prevalence_is_each_topics_share_of_the_words(counts, lda):
    by_document = counts.sum(axis=1) @ lda.transform(counts) / counts.sum()
    assert_allclose(lda.prevalence_, by_document, atol=0.01)
    assert lda.prevalence_.sum() == pytest.approx(1) and (np.diff(lda.prevalence_) <= 0).all()
    with pytest.raises(AttributeError):
        lda.prevalence_ = by_document
    with pytest.raises(NotFittedError):
        _ = LatentDirichletAllocation().prevalence_


def test_top_words_and_documents(counts, lda):
    assert lda.top_words(3) == [[f"w{word}" for word in topic.argsort()[:-4:-1]] for topic in lda.components_]
    expected = np.argsort(-lda.transform(counts), axis=0, kind="stable")[:4].T
    assert_array_equal(lda.top_documents(counts, 4), expected)


def test_a_pipeline_with_frames(counts):
    texts = [" ".join(words) for words in as_texts(counts)]
    pipeline = make_pipeline(CountVectorizer(), LatentDirichletAllocation(5).set_output(transform="pandas"))
    assert list(pipeline.fit_transform(texts)) == [f"latentdirichletallocation{j}" for j in range(5)]


def test_pyldavis(counts):
    lda_model = pytest.importorskip("pyLDAvis.lda_model")
    vectoriser = CountVectorizer()
    matrix = vectoriser.fit_transform(" ".join(words) for words in as_texts(counts) if words)
    prepared = lda_model.prepare(LatentDirichletAllocation(5).fit(matrix), matrix, vectoriser, n_jobs=1)
    assert len(prepared.topic_coordinates) == 5


def test_gensim_coherence(counts, lda):
    pytest.importorskip("gensim")
    from gensim.corpora import Dictionary
    from gensim.matutils import Sparse2Corpus
    from gensim.models import CoherenceModel

    corpus = Sparse2Corpus(counts, documents_columns=False)
    options = {
        "corpus": corpus,
        "dictionary": Dictionary.from_corpus(corpus, dict(enumerate(lda.vocabulary_))),
        "coherence": "u_mass",
    }
    assert CoherenceModel(lda, **options).get_coherence() == pytest.approx(
        CoherenceModel(topics=lda.top_words(20), **options).get_coherence()
    )


@pytest.mark.parametrize(
    ("X", "options", "arguments", "message"),
    [
        ([[1, -1]], {}, {}, "negative"),
        ([[1, np.nan]], {}, {}, "NaN"),
        ([[0, 0]], {}, {}, "no words"),
        ([[1.5, 3]], {"refine": False}, {}, "whole counts"),
        ([[1, 3]], {"alpha0": -1}, {}, "alpha0"),
        ([[1, 3]], {"n_components": 2 * 10**9}, {}, "GB of memory"),
        ([[1, 3]], {}, {"vocabulary": ["a"]}, "vocabulary"),
    ],
)
def test_bad_input(X, options, arguments, message):
    with pytest.raises(ValueError, match=message):
        LatentDirichletAllocation(**options).fit(X, **arguments)
