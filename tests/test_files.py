"""Each kind of file is read as what it is, or refused as what it is."""

import gzip
import json
import lzma
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import jennrich as jr
from jennrich.data import DENSE
from jennrich.data.files import arrays
from reading import rows_of

COUNTS = np.array([[2, 0, 1, 0], [0, 0, 0, 0], [1, 3, 0, 4]])


def test_every_kind_of_file_gives_the_same_mixture(rows, mixture, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_PIECE_BYTES", 50_000)
    frame = pd.DataFrame(rows).add_prefix("x")
    np.save(tmp_path / "a.npy", rows)
    np.save(tmp_path / "b.npy", np.asfortranarray(rows))
    np.savez(tmp_path / "c.npz", rows)
    sp.save_npz(tmp_path / "d.npz", sp.csc_array(rows))
    frame.to_csv(tmp_path / "e [1].csv.gz", index=False)
    frame.set_index(frame.index.astype(str)).to_parquet(tmp_path / "f.parquet", row_group_size=1000)
    pq.write_table(pa.table({"vector": list(rows)}), tmp_path / "g.PARQUET")
    for path in tmp_path.iterdir():
        model = jr.SphericalGaussianMixture(4).fit(path)
        assert_allclose(model.means_, mixture.means_, atol=1e-5)
        assert_array_equal(model.predict(str(path)), mixture.predict(rows))


def test_every_kind_of_file_gives_the_same_topics(counts, lda, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_PIECE_ENTRIES", 3000)
    sp.save_npz(tmp_path / "a.npz", counts)
    sp.save_npz(tmp_path / "b.npz", counts.tocoo(), compressed=False)
    scipy.io.mmwrite(tmp_path / "c.mtx", counts)
    (tmp_path / "d.mtx.gz").write_bytes(gzip.compress((tmp_path / "c.mtx").read_bytes(), 1))
    for path in tmp_path.iterdir():
        assert_array_equal(jr.LatentDirichletAllocation(5).fit([path]).components_, lda.components_)


def test_a_model_finds_its_columns_among_others(rows, tmp_path):
    frame = pd.DataFrame(rows).add_prefix("x")
    model = jr.SphericalGaussianMixture(4).fit(frame)
    frame.assign(note="n").iloc[:, ::-1].to_csv(tmp_path / "new.csv")
    assert_array_equal(model.predict(tmp_path / "new.csv"), model.predict(frame))


def test_list_columns(tmp_path):
    path = tmp_path / "vectors.parquet"
    pq.write_table(pa.table({"id": [7, 8], "v": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2))}), path)
    with pytest.warns(UserWarning, match="using the list column 'v', and not id"):
        assert_array_equal(rows_of(path), np.float32([[1, 2], [3, 4]]), strict=True)
    for vectors, message in ([[1, 2], [3]], "row 2.*has 1 numbers"), ([[1, 2], None], "row 2.*missing"):
        pq.write_table(pa.table({"v": vectors}), path)
        with pytest.raises(ValueError, match=message):
            rows_of(path)


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.parquet", "a.csv.gz", "a.mtx"])
def test_a_file_that_is_cut_short_is_named(rows, tmp_path, name):
    path, frame = tmp_path / name, pd.DataFrame(rows).add_prefix("x")
    write = {"npy": np.save, "npz": np.savez, "mtx": scipy.io.mmwrite}.get(name[2:])
    write(path, rows) if write else frame.to_parquet(path) if "parquet" in name else frame.to_csv(
        path, index=False
    )
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ValueError, match=name):
        jr.Moments(8).update(path)


def test_a_bad_value_is_named_with_its_file(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 2], [3, np.nan]])
    with pytest.raises(ValueError, match=r"a\.npy: .*NaN at row 1, column 1"):
        jr.SphericalGaussianMixture(1).fit(tmp_path / "a.npy")


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.npy"):
        jr.read(tmp_path / "nothing.npy")


@pytest.mark.parametrize("corpus", ["UciCorpus", "BleiCorpus", "SvmLightCorpus", "MmCorpus"])
def test_corpora_that_gensim_saved_are_known_by_their_content(saved, corpus):
    gensim = pytest.importorskip("gensim")
    documents = [
        document[::-1] if corpus == "BleiCorpus" else document
        for document in gensim.matutils.Dense2Corpus(COUNTS.T)
    ]
    getattr(gensim.corpora, corpus).serialize("corpus.txt", documents)
    assert_array_equal(rows_of("corpus.txt"), COUNTS)


def test_shards_of_pairs_share_their_columns(saved):
    saved("1 2:5\n", "1.svm"), saved("1,2 0:1 3:2 # a note\n", "2.svm")
    assert_array_equal(rows_of("*.svm"), [[0, 0, 5, 0], [1, 0, 0, 2]])


def test_svmlight_indices_are_not_shifted_by_a_guess(saved):
    dump_svmlight_file([[0, 5, 1, 0]], [1], "a.svm")
    with pytest.raises(ValueError, match="zero_based=True or zero_based=False"):
        jr.Moments(4).update("a.svm")
    assert_array_equal(jr.Moments(4).update(jr.read("a.svm", zero_based=True)).mean(), [0, 5, 1, 0])


def test_json_lines(saved):
    records = [{"id": "x", "v": [1, 2.5], "n": 1}, {"n": 2.5, "v": [3, 4]}]
    text = "\n".join(map(json.dumps, records))
    for name in "a.jsonl", "part-0.json":
        assert_array_equal(rows_of(saved(text, name), columns=["v", "n"]), [[1, 2.5, 1], [3, 4, 2.5]])
    assert_array_equal(rows_of(saved("[1, 2]\n[3, 4]\n", "b.jsonl")), [[1, 2], [3, 4]])


def test_word_vectors(saved):
    vectors = pytest.importorskip("gensim.models").KeyedVectors(3)
    vectors.add_vectors(
        ['"', "1999", "#", "sum", "a\N{NO-BREAK SPACE}b"], np.arange(15).reshape(5, 3) ** 2 / 4
    )
    vectors.save_word2vec_format("words.vec")
    assert_array_equal(rows_of("words.vec"), vectors.vectors)
    saved(Path("words.vec").read_bytes().replace(b"5 3", b"6 3", 1), "words.vec")
    with pytest.raises(ValueError, match="declares 6 vectors"):
        rows_of("words.vec")


@pytest.mark.parametrize(("suffix", "dtype"), [("fvecs", "<f4"), ("ivecs", "<i4"), ("bvecs", "u1")])
def test_binary_vectors(saved, monkeypatch, suffix, dtype):
    monkeypatch.setattr(arrays, "_PIECE_BYTES", 44)
    content = b"".join(np.int32(4).tobytes() + row.astype(dtype).tobytes() for row in COUNTS)
    assert_array_equal(rows_of(saved(content, f"a.{suffix}")), COUNTS)
    with pytest.raises(ValueError, match="cut short"):
        rows_of(saved(content[:-1], f"a.{suffix}"))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "zst", "xz"])
def test_compressed_files(saved, monkeypatch, suffix):
    monkeypatch.setattr(arrays, "_PIECE_BYTES", 32)
    frame = pd.DataFrame(COUNTS, columns=list("abcd"))
    (
        frame.to_csv("a.csv", index=False),
        frame.to_parquet("a.parquet"),
        np.save("a.npy", np.asfortranarray(COUNTS)),
    )
    for path in list(Path().iterdir()):
        with lzma.open(f"{path}.xz", "w") if suffix == "xz" else pa.output_stream(f"{path}.{suffix}") as file:
            file.write(path.read_bytes())
        assert_array_equal(rows_of(f"{path}.{suffix}"), COUNTS)


@pytest.mark.parametrize("name", ["a.parquet.gzip", "a.parquet.gz", "000000_0"])
def test_parquet_under_other_names(saved, name):
    pd.DataFrame(COUNTS, columns=list("abcd")).to_parquet(name, compression="gzip")
    assert_array_equal(rows_of(name), COUNTS)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xlsx", b"", "it is empty"),
        ("a.xlsx", b"PK", "it is a spreadsheet"),
        ("a.csv", b"PK\x03\x04\xff", "it is a zip archive"),
        ("a.csv", gzip.compress(b"1,2", mtime=0), "it is gzipped"),
        ("a.data", pickle.dumps([1.5] * 9, 4), "it is a pickle"),
        ("a.json", b'[\n {"a": 1}]', "one JSON document"),
        ("a.txt", b"2\n3\n2\n1 1 5\n", "declares 2 entries, but holds 1"),
        ("a.ldac", b"2 0:1\n", "as many word:count pairs"),
    ],
)
def test_what_is_not_read_is_refused_by_its_real_cause(saved, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        rows_of(saved(content, name))


def test_a_list_of_entries_is_not_a_corpus_of_three_words(saved, counts):
    entries = counts.tocoo()
    pd.DataFrame({"a": entries.row, "b": entries.col, "n": entries.data}).sample(
        frac=1, random_state=0
    ).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="a document, a word and a count"):
        jr.LatentDirichletAllocation(2).fit("a.csv")


def test_words_may_be_called_id_and_index(saved, counts):
    frame = pd.DataFrame(counts.toarray().astype(int)).add_prefix("w")
    frame.rename(columns={"w3": "id", "w4": "index"}).to_csv("a.csv", index=False)
    assert list(jr.LatentDirichletAllocation(5).fit("a.csv").vocabulary_[3:5]) == ["id", "index"]


def test_two_arrays_in_one_npy_file_are_refused(saved):
    with open("a.npy", "wb") as file:
        np.save(file, COUNTS), np.save(file, COUNTS)
    with pytest.raises(ValueError, match="more follows its first array"):
        rows_of("a.npy")


def test_a_file_that_shrinks_while_it_is_read_is_an_error(saved, rows, monkeypatch):
    monkeypatch.setattr(arrays, "_PIECE_BYTES", 50_000)
    monkeypatch.setattr(DENSE, "batch_bytes", 50_000)
    np.save("a.npy", rows)
    chunks = iter(jr.read("a.npy"))
    first = next(chunks)
    saved(b"", "a.npy")
    assert_array_equal(first, rows[: len(first)])
    with pytest.raises(ValueError, match="cut short"):
        list(chunks)


def test_arrays_need_no_pyarrow(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    np.save("a.npy", COUNTS), scipy.io.mmwrite("b.mtx", sp.coo_array(COUNTS))
    saved(gzip.compress(Path("b.mtx").read_bytes()), "c.mtx.gz")
    assert_array_equal(rows_of("."), np.tile(COUNTS, (3, 1)))
