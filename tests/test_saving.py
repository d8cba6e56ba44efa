import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import jennrich as jr
import planted


def public_state(value):
    state = value.__getstate__() if isinstance(value, jr.Moments) else vars(value)
    return {name: repr(part) if "report" in name else part for name, part in state.items() if name[0] != "_"}


def test_everything_comes_back_as_it_was(rows, lda, tmp_path):
    frame = pd.DataFrame(rows, columns=list("abcdéfg字"))
    for value in (
        jr.Moments(8, projection=np.ones((8, 2))).update(frame),
        jr.SphericalGaussianMixture().fit(frame),
        jr.SphericalGaussianMixture(means_init=rows[:2].tolist()).fit(rows),
        lda,
        jr.decompose(planted.tensor((4, 5, 6), 2, kind="complex")[0]),
        jr.decompose_symmetric(np.ones((3, 3, 3))),
    ):
        jr.save(value, tmp_path / "result")
        for copy in jr.load(tmp_path / "result"), pickle.loads(pickle.dumps(value)):
            assert type(copy) is type(value)
            assert_equal(public_state(copy), public_state(value))
        with np.load(tmp_path / "result", allow_pickle=False) as members:
            assert all(member.dtype.kind != "O" for member in members.values())


def test_files_of_format_1_still_open(root):
    def load(name):
        return jr.load(root / "tests/saved/1" / f"{name}.npz")

    moments = load("moments").merge(jr.Moments(2).update([[5, 6]]))
    assert (moments.n_samples, moments.feature_names, list(moments.mean())) == (3, ("a", "b"), [3, 4])
    assert_allclose(load("decomposition").to_tensor(), [[[1, 0], [0, 0]], [[0, 0], [0, 2]]], atol=1e-9)
    assert_allclose(load("symmetric").to_tensor(), np.ones((2, 2, 2)))
    assert list(load("mixture").predict([[0, 0], [10, 10]])) == [0, 1]
    topics = load("topics")
    assert [sorted(words) for words in topics.top_words(2)] == [["cat", "dog"], ["oak", "pine"]]
    assert topics.transform([[0, 0, 5, 5]])[0, 1] > 0.9 and topics.tokeniser_["stop_words"] == "english"


def test_an_interrupted_save_leaves_the_old_file_whole(mixture, tmp_path, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"half")
        raise KeyboardInterrupt

    jr.save(mixture, tmp_path / "model.npz")
    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        jr.save(mixture, tmp_path / "model.npz")
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]
    assert_equal(jr.load(tmp_path / "model.npz").means_, mixture.means_)


def test_damaged_foreign_and_newer_files(mixture, tmp_path):
    path = tmp_path / "model.npz"
    jr.save(mixture, path)
    whole = path.read_bytes()
    for content in (
        whole[:-30],
        b"",
        pickle.dumps(mixture),
        whole.replace(mixture.means_.tobytes()[:8], b"changed!"),
    ):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.npz: .*(cut short|damaged)"):
            jr.load(path)
    np.savez(path, jennrich=np.frombuffer(json.dumps({"version": 99}).encode(), np.uint8))
    with pytest.raises(ValueError, match="newer jennrich"):
        jr.load(path)


@pytest.mark.parametrize(
    ("value", "message"), [(np.ones(3), "must be one of"), (jr.SphericalGaussianMixture(), "not fitted")]
)
def test_what_cannot_be_saved(value, message, tmp_path):
    with pytest.raises((TypeError, ValueError), match=message):
        jr.save(value, tmp_path / "x.npz")
