import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
from jennrich.data import DENSE, open_source
from jennrich.data.files import arrays, delimited

CLEAN = "a,b,c\n1.5,-2,30\n4,5.25,6000\n7,8,9\n"
VALUES = [[1.5, -2, 30], [4, 5.25, 6000], [7, 8, 9]]


def rows_of(*arguments, **options):
    return np.vstack(list(jr.read(*arguments, **options)))


@pytest.fixture
def saved(tmp_path):
    def saved(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return saved


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        (CLEAN.removeprefix("a,b,c\n"), {}),
        (CLEAN.strip(), {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace("\n", "\r\n", 2), {}),
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace(",", "   ").replace("\n", " \n  "), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        (CLEAN.replace("\n", "\n\n  \n"), {}),
        (CLEAN.replace("-", "\N{MINUS SIGN}"), {}),
        ('"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"', {}),
        ("A title\n\n" + CLEAN, {}),
        ("A title,,\n,,\n" + CLEAN, {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {}),
        ("0,0,0\n" + CLEAN, {"skip_rows": 1}),
        (CLEAN.replace("a,b,c", "0,1,2"), {"header": True}),
        (
            CLEAN.replace(",", ";").replace(".", ",").replace("6000", "6.000"),
            {"decimal": ",", "thousands": "."},
        ),
        (CLEAN.replace("a", "é").encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace("\n", ',"x, ""y""\nz"\n'), {"columns": ["A", 1, "3"]}),
        (CLEAN.replace("\n", ',"x\n'), {"columns": "1-3", "quotes": False}),
        (CLEAN + "1,NA,3\n1,2,\n", {"drop_incomplete": True}),
    ],
)
@pytest.mark.parametrize("batch_characters", [5, 1 << 22])
def test_csv_as_people_save_it(saved, monkeypatch, content, options, batch_characters):
    monkeypatch.setattr(delimited, "_BATCH_CHARACTERS", batch_characters)
    assert_array_equal(rows_of(saved(content), **options), VALUES)


def test_rows_of_bare_separators_are_skipped_aloud(saved):
    with pytest.warns(UserWarning, match="skipped 2 row"):
        assert_array_equal(rows_of(saved(CLEAN + ",,\n,,\n")), VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (CLEAN.replace("5.25", "?"), "row 3, column 'b': the value is missing.*drop_incomplete"),
        (CLEAN.replace("5.25", "#DIV/0!"), "row 3, column 'b': '#DIV/0!' is not a number"),
        (CLEAN + "1,2,3\n" * 999 + "1,x,3\n", "row 1004, column 'b'"),
        (CLEAN + "1,2\n", "row 5 has 2 cell"),
        (CLEAN + "1,2,3\n" * 999 + "1,2,3,4\n", "row 1004 has 4 cell"),
        ("1,2\n" + "1,2,3\n" * 5, "row 1 has 2 cell"),
        (CLEAN + '1,2,"3\n4,5,6\n', "quote is out of place"),
        (CLEAN.replace(",", ";").replace(".", ","), "decimal="),
        (CLEAN.replace("a,b,c", "0,1,2"), "header=True or header=False"),
        (CLEAN.replace("a,b,c", "400,410,420"), "header=True or header=False"),
        (CLEAN.replace("a,b,c", "a,400,410"), "header=True or header=False"),
        (CLEAN.replace("\n", ",word\n"), "word: not numbers.*columns=1-3"),
        ("user_id,x\n71,0.5\n12,0.7\n", "user_id: probably ids.*columns=2"),
        (",x\n0,0.5\n1,0.7\n", "probably ids"),
        ("".join(f"{1000 + 7 * i},{i % 3}\n" for i in range(30)), "column1: probably ids"),
        ("x\n1\n\n2\n", "row 3.*missing"),
        (CLEAN.replace("a", "é").encode("cp1252"), "encoding="),
        (CLEAN.encode("utf-16-le"), "encoding="),
    ],
)
def test_a_doubtful_csv_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(ValueError, match=f"table.csv: .*{message}"):
        rows_of(saved(content))


def test_a_row_of_totals_is_refused(saved):
    with pytest.raises(ValueError, match="row 4 holds the totals"):
        rows_of(saved("name,x\nu,1\nv,2\nTotal,3\n"), columns="x")


def test_every_kind_of_file_gives_the_same_mixture(rows, mixture, tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "_CHUNK_BYTES", 50_000)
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
    monkeypatch.setattr(arrays, "_CHUNK_ENTRIES", 3000)
    sp.save_npz(tmp_path / "a.npz", counts)
    sp.save_npz(tmp_path / "b.npz", counts.tocoo(), compressed=False)
    scipy.io.mmwrite(tmp_path / "c.mtx", counts)
    (tmp_path / "d.mtx.gz").write_bytes(gzip.compress((tmp_path / "c.mtx").read_bytes(), 1))
    for path in tmp_path.iterdir():
        assert_array_equal(jr.LatentDirichletAllocation(5).fit([path]).components_, lda.components_)


def test_shards_are_matched_by_column_name(saved, tmp_path):
    saved("a,b\n1,2\n", "1.csv"), saved("B,a\n4,3\n", "2.csv"), saved("", "_SUCCESS")
    for paths in tmp_path, str(tmp_path / "*.csv"):
        assert_array_equal(jr.Moments(2).update(paths).mean(), [2, 3])
        assert_array_equal(rows_of(paths), [[1, 2], [3, 4]])
    saved("a,c\n1,2\n", "3.csv")
    with pytest.raises(ValueError, match=r"3\.csv: it has the columns a, c"):
        jr.Moments(2).update(tmp_path)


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


def test_a_file_that_changes_between_passes_is_an_error(saved):
    source = open_source(saved(CLEAN), DENSE)
    assert source.reduce(lambda chunk: len(chunk.rows)) == 3
    saved(CLEAN + "1,2,3\n")
    with pytest.raises(ValueError, match="changed"):
        source.reduce(lambda chunk: len(chunk.rows))


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"nothing\.npy"):
        jr.read(tmp_path / "nothing.npy")
