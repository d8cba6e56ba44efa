import contextlib
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal

import jennrich as jr
import planted
from jennrich.saving import FORMAT_VERSION, is_saved


def public_state(value):
    state = value.__getstate__() if isinstance(value, jr.Moments | jr.CrossMoments) else vars(value)
    return {name: repr(part) if "report" in name else part for name, part in state.items() if name[0] != "_"}


def test_everything_comes_back_as_it_was(rows, lda, tmp_path):
    frame = pd.DataFrame(rows, columns=list("abcdéfg字"))
    for value in (
        jr.Moments(8, projection=np.ones((8, 2))).update(frame),
        jr.CrossMoments((2, 5, 1), projections=[None, np.ones((5, 3)), None]).update(frame),
        jr.CrossMoments((1, 1, 1)),
        jr.SphericalGaussianMixture().fit(frame),
        jr.SphericalGaussianMixture(means_init=rows[:2].tolist()).fit(rows),
        jr.GaussianMixture().fit(frame),
        *(jr.GaussianMixture(2, covariance_type=kind).fit(rows) for kind in ("spherical", "tied", "full")),
        jr.SphericalGaussianMixture(4, refine=False).fit(rows),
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
            json.loads(members["jennrich"].tobytes(), parse_constant=pytest.fail)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_files_of_every_format_open_and_can_be_saved_again(root, tmp_path, version):
    def load(name):
        jr.save(jr.load(root / f"tests/saved/{version}/{name}.npz"), tmp_path / name)
        return jr.load(tmp_path / name)

    moments = load("moments").merge(jr.Moments(2).update([[5, 6]]))
    assert (moments.n_samples, moments.feature_names, list(moments.mean())) == (3, ("a", "b"), [3, 4])
    assert_allclose(load("decomposition").to_tensor(), [[[1, 0], [0, 0]], [[0, 0], [0, 2]]], atol=1e-9)
    assert_allclose(load("symmetric").to_tensor(), np.ones((2, 2, 2)))
    assert list(load("mixture").predict([[0, 0], [10, 10]])) == [0, 1]
    topics = load("topics")
    assert [sorted(words) for words in topics.top_words(2)] == [["cat", "dog"], ["oak", "pine"]]
    assert topics.transform([[0, 0, 5, 5]])[0, 1] > 0.9 and topics.tokeniser_["stop_words"] == "english"


def test_a_gaussian_mixture_of_format_2_opens(root):
    model = jr.load(root / "tests/saved/2/gaussian_mixture.npz")
    rising, falling = model.predict([[0, np.nan], [10, 10]])
    assert model.covariances_[rising, 0, 1] > 0 > model.covariances_[falling, 0, 1]


def test_cross_moments_of_format_2_open(root):
    rows = np.arange(18.0).reshape(3, 6) ** 2
    moments = jr.load(root / "tests/saved/2/cross_moments.npz").update(rows[2:])
    assert (moments.n_samples, moments.feature_names) == (3, tuple("abcdef"))
    views = rows[:, :1], rows[:, 1:4], rows[:, 4:] @ [[1], [-2]]
    assert_allclose(moments.raw(3), np.einsum("ni,nj,nk->ijk", *views) / 3)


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


def test_any_flipped_bit_is_refused_or_harmless(root, saved):
    path = root / "tests/saved/2/topics.npz"
    whole, state = path.read_bytes(), public_state(jr.load(path))
    for at in range(len(whole)):
        damaged = saved(whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :], "a.npz")
        with contextlib.suppress(ValueError):
            assert_equal(public_state(jr.load(damaged)), state)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(
    ("name", "member", "change", "message"),
    [
        ("topics", "components_", lambda values: values * np.nan, "must be finite"),
        ("topics", "doc_topic_prior_", lambda values: values[:1], "has 1 components"),
        ("mixture", "covariances_", lambda values: -values, "must be positive"),
        ("mixture", "weights_", lambda values: 2 * values, "must be shares of one"),
        ("decomposition", "factors.1", lambda values: values[:, :1], "has 1 terms"),
        ("moments", "sums", lambda values: values[:3], "too short"),
        ("topics", "jennrich", (b'"lowercase"', b'"input": "filename", "lowercase"'), "input is unknown"),
        ("mixture", "jennrich", (b'"per_component"', b'"full"'), "must be one of"),
        ("mixture", "jennrich", (b'"refine": true,', b""), "refine is missing"),
        ("moments", "jennrich", (b'"n_features": 2', b'"n_features": 3'), "features"),
    ],
)
def test_a_file_that_is_whole_but_wrong_is_refused(root, tmp_path, version, name, member, change, message):
    assert_refused_once_changed(root / f"tests/saved/{version}/{name}.npz", tmp_path, member, change, message)


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("sums", lambda values: values[:-1], "too short"),
        ("projections.2", lambda values: values[:1], "must have 2 rows"),
        ("jennrich", (b"[1, 3, 2]", b"[1, 3, 9]"), "add up to 6"),
        ("jennrich", (b"[1, 3, 2]", b"[4, 2]"), "views"),
    ],
)
def test_cross_moments_that_are_whole_but_wrong_are_refused(root, tmp_path, member, change, message):
    assert_refused_once_changed(root / "tests/saved/2/cross_moments.npz", tmp_path, member, change, message)


def assert_refused_once_changed(path, tmp_path, member, change, message):
    with np.load(path) as archive:
        members = dict(archive)
    old = members[member]
    members[member] = (
        change(old) if callable(change) else np.frombuffer(old.tobytes().replace(*change), np.uint8)
    )
    np.savez(tmp_path / "a.npz", **members)
    with pytest.raises(ValueError, match=message):
        jr.load(tmp_path / "a.npz")


def test_an_array_that_ends_like_a_zip_file_is_not_one(root, tmp_path):
    np.save(tmp_path / "a.npy", np.fromfile(root / "tests/saved/1/moments.npz", np.uint8))
    assert not is_saved(tmp_path / "a.npy")
