import tracemalloc
from functools import partial, reduce

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
import planted
from jennrich import _threads
from jennrich.data import COUNTS, DENSE, Chunk, open_source
from jennrich.data.sample import Sample, sample_of
from jennrich.models.topics import corpus as topic_corpus


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that small data takes the routes of large data."""
    for form in DENSE, COUNTS:
        monkeypatch.setattr(form, "batch_bytes", 1 << 15)


def stream(data, size=700):
    return lambda: (data[first : first + size] for first in range(0, data.shape[0], size))


@pytest.mark.parametrize("k", [4, 11])
def test_a_stream_sorted_by_class_gives_the_arrays_mixture(k):
    rows, _ = planted.mixture(40_000, 8, k, 14)
    whole = jr.SphericalGaussianMixture(k).fit(rows)
    rows = rows[whole.predict(rows).argsort()]
    model = jr.SphericalGaussianMixture(k).fit(stream(rows))
    assert planted.line_up(model.means_, whole.means_)[1] < 1e-2
    assert model.report_.n_rows == 40_000 and model.report_.n_passes <= 5
    assert_array_equal(model.predict(stream(rows)()), model.predict(rows))


@pytest.mark.parametrize("sample_bytes", [1 << 17, 1 << 25])
def test_a_stream_gives_the_arrays_topics(counts, lda, monkeypatch, sample_bytes):
    monkeypatch.setattr(topic_corpus, "SAMPLE_BYTES", sample_bytes)
    model = jr.LatentDirichletAllocation(5).fit(stream(counts))
    assert planted.line_up(model.get_topics(), lda.get_topics(), "cityblock")[1] < 0.03
    assert (
        5 < model.report_.n_passes < 9 if sample_bytes < counts.data.nbytes else model.report_.n_passes == 1
    )
    assert_array_equal(model.transform(stream(counts)), model.transform(counts))
    assert_array_equal(model.top_documents(stream(counts)), model.top_documents(counts))


def test_a_stream_may_reuse_its_buffer_and_yield_empty_chunks(rows):
    def chunks():
        buffer = np.empty((100, 8))
        for part in np.split(rows, 60):
            buffer[:] = part
            yield buffer
            yield buffer[:0]

    assert_allclose(
        jr.Moments(8).update(chunks).central(3), jr.Moments(8).update(rows).central(3), atol=1e-10
    )


def test_a_memory_map_of_another_type(rows, tmp_path):
    np.save(tmp_path / "rows.npy", rows.astype(">f2"))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_allclose(jr.Moments(8).update(mapped).mean(), mapped.astype(float).mean(axis=0))


@pytest.mark.parametrize("model", [jr.SphericalGaussianMixture(2), jr.LatentDirichletAllocation(2)])
def test_a_one_shot_iterator_is_refused_untouched(model):
    once = iter([np.ones((5, 3))])
    with pytest.raises(TypeError, match="function that returns"):
        model.fit(once)
    assert len(list(once)) == 1


@pytest.mark.parametrize(
    "change", [lambda rows, n: rows[n:], lambda rows, n: rows + n, lambda rows, n: np.roll(rows, n, 1)]
)
def test_a_source_that_changes_is_an_error(rows, change):
    passes = iter(range(99))
    with pytest.raises(ValueError, match="changed between passes"):
        jr.SphericalGaussianMixture(4).fit(lambda: [change(rows, next(passes))])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: iter([]), "0 sample"),
        (lambda: [np.ones((2, 3)), np.ones((2, 4))], "4 features"),
        (lambda: np.ones((2, 3)), "iterator of chunks"),
    ],
)
def test_bad_streams(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        jr.SphericalGaussianMixture(1).fit(source)


def test_verbose_shows_each_pass(rows, capsys):
    model = jr.SphericalGaussianMixture(4, verbose=True).fit(stream(rows))
    assert capsys.readouterr().err.splitlines() == [
        f"pass {n + 1}: 6,000 rows" for n in range(model.report_.n_passes)
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_checksum_sees_the_order_of_columns_but_not_of_rows(dtype):
    rows = np.tile(np.array([[1, 2, 0], [0, 1, 2], [2, 0, 1]], dtype), (700, 1))  # equal column sums
    whole = DENSE.checksum(rows)
    assert whole == DENSE.checksum(np.asfortranarray(rows[::-1]))
    assert whole == (DENSE.checksum(rows[:5]) + DENSE.checksum(rows[5:])) % 2**64
    assert whole != DENSE.checksum(rows[:, ::-1])


class Bags:
    """A corpus as gensim has them, whose first document is empty."""

    def __iter__(self):
        return iter([[], [(0, 2), (3, 1.0)], [(1, 1), (2, 5)]])


@pytest.mark.parametrize("corpus", [Bags(), list(Bags()), list(Bags())[1:], Bags().__iter__])
def test_a_gensim_corpus_is_refused_with_the_way_to_convert_it(corpus, lda):
    for call in jr.LatentDirichletAllocation(2).fit, lda.transform:
        with pytest.raises(TypeError, match="corpus2csc"):
            call(corpus)


def test_lists_of_two_counts_are_a_matrix():
    assert_array_equal(COUNTS.check([[0, 2], [3, 1]]).toarray(), [[0, 2], [3, 1]])


def test_a_missing_value_is_named_by_its_row(rows, mixture, counts, lda):
    for data, call in (rows, mixture.predict), (counts[:900].toarray(), lda.transform):
        frame = pd.DataFrame(data).astype("Float64")
        frame.iloc[757, 2] = pd.NA
        for source in frame, stream(frame):
            with pytest.raises(ValueError, match=r"NaN.* at row 757, column 2"):
                call(source)


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_sparse_frame_of_counts_stays_sparse():
    matrix = sp.eye(100_000, 200, -7, dtype=np.int64, format="csc")
    frame = pd.DataFrame.sparse.from_spmatrix(matrix)
    frame[3] = frame[3].sparse.to_dense()
    found, peak = peak_bytes(lambda: COUNTS.check(frame))
    assert (found != matrix).nnz == 0 and peak < 1e7


def test_a_memory_map_of_counts_is_converted_a_batch_at_a_time(tmp_path):
    mapped = np.memmap(tmp_path / "counts", np.uint8, "w+", shape=(30_000, 300))
    mapped[:] = 1
    total, peak = peak_bytes(lambda: open_source(mapped, COUNTS).reduce(lambda chunk: chunk.rows.nnz))
    assert total == mapped.size and peak < mapped.nbytes / 2


def test_blocks_that_travel_keep_little_more_than_their_share_of_a_sample(rows):
    draw = partial(sample_of, form=DENSE, most_bytes=rows.nbytes // 20, seed=0)
    parts = [draw(Chunk(rows, share=1 / 20).part(first, 300)) for first in range(0, 6000, 300)]
    assert max(len(part.chunk(1).rows) for part in parts) == 60
    assert_array_equal(reduce(Sample.merge, parts).chunk(1).rows, draw(Chunk(rows)).chunk(1).rows)


def test_a_sparse_matrix_converted_on_another_thread(counts, monkeypatch):
    monkeypatch.setattr(_threads, "_LEAST_ABANDONED", 0)
    assert (COUNTS.check(counts.tocoo()) != counts).nnz == 0
    with pytest.raises(ValueError, match="Negative values"):
        COUNTS.check(-counts)
