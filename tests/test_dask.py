import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
import planted
from jennrich.models.topics import corpus as topic_corpus


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(host="127.0.0.1", dashboard_address=None, n_workers=2, threads_per_worker=1)
    with cluster, Client(cluster) as client:
        yield client


def test_moments_and_a_mixture(rows, mixture):
    array = da.from_array(rows, chunks=((0, 1, 999, 1000, 1000, 1000, 2000), 3))
    assert_allclose(jr.Moments(8).update(array).central(3), jr.Moments(8).update(rows).central(3), atol=1e-10)
    across = jr.CrossMoments((2, 3, 3), projections=[[[1, 0], [0, 1]], None, None]).update(array)
    assert_allclose(across.central(3), jr.Moments(8).update(rows).central(3)[:2, 2:5, 5:], atol=1e-10)
    model = jr.SphericalGaussianMixture(4).fit(array)
    assert_allclose(model.means_, mixture.means_, atol=1e-4)
    labels, probabilities = model.predict(array), model.predict_proba(array)
    assert isinstance(labels, da.Array) and probabilities.shape == (6000, 4)
    assert_array_equal(labels.compute(), mixture.predict(rows))
    assert_allclose(probabilities.compute(), model.predict_proba(rows))


def test_a_frame_of_unknown_length(rows, mixture):
    frame = dd.from_pandas(pd.DataFrame(rows, columns=list("abcdefgh")), 3)
    model = jr.SphericalGaussianMixture(4).fit(frame)
    assert list(model.feature_names_in_) == list("abcdefgh")
    assert_array_equal(model.predict(frame).compute(), mixture.predict(rows))


def test_topics_from_sparse_blocks(counts, lda, monkeypatch):
    monkeypatch.setattr(topic_corpus, "SAMPLE_BYTES", 1 << 17)
    array = da.from_array(counts, chunks=(900, -1), asarray=False)
    model = jr.LatentDirichletAllocation(5).fit(array)
    assert planted.line_up(model.get_topics(), lda.get_topics(), "cityblock")[1] < 0.03
    assert model.report_.n_passes > 1
    assert_array_equal(model.transform(array).compute(), model.transform(counts))


def test_a_worker_lost_in_the_middle_of_a_fit(rows, mixture, tmp_path):
    log = tmp_path / "reads"

    def die_once_in_the_second_pass(block, block_id=None):
        if block_id[0] == 3:
            with open(log, "a") as file:
                file.write("x")
            if Path(log).stat().st_size == 2:
                os._exit(1)
        return block

    array = da.from_array(rows, chunks=(1000, -1)).map_blocks(die_once_in_the_second_pass, meta=rows[:0])
    model = jr.SphericalGaussianMixture(4).fit(array)
    assert log.stat().st_size > model.report_.n_passes
    assert_allclose(model.means_, mixture.means_, atol=1e-4)


def test_partitions_are_matched_by_column_name(rows):
    frame = pd.DataFrame(rows, columns=list("abcdefgh"))

    def joined(last):
        return dd.from_map(lambda i: last if i else frame[:100], [0, 1], meta=frame, enforce_metadata=False)

    assert_allclose(jr.Moments(8).update(joined(frame.iloc[100:, ::-1])).mean(), rows.mean(axis=0))
    with pytest.raises(ValueError, match="partition has the columns"):
        jr.Moments(8).update(joined(frame.rename(columns={"a": "z"})))


def test_an_error_names_the_row(rows, mixture):
    bad = rows.copy()
    bad[2757, 2] = float("nan")
    for data, place in (
        (da.from_array(bad, chunks=(1000, -1)), "row 2757, column 2"),
        (dd.from_pandas(pd.DataFrame(bad), 6), r"partition 2: .* row 757, column 2"),
    ):
        with pytest.raises(ValueError, match=place):
            mixture.predict(data).compute()
        with pytest.raises(ValueError, match=place):
            jr.Moments(8).update(data)
