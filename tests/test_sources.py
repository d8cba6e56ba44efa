import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
import planted
from jennrich.data import COUNTS, DENSE
from jennrich.topics import census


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
    monkeypatch.setattr(census, "SAMPLE_BYTES", sample_bytes)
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


@pytest.mark.parametrize("change", [lambda rows, n: rows[n:], lambda rows, n: rows + n])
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
