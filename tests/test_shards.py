"""Many files as one source: each row is read once, in order."""

import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import jennrich as jr
from jennrich.data import DENSE, open_source
from reading import rows_of

WRITERS = {
    "npy": lambda frame, path: np.save(path, frame),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: np.savetxt(path, frame),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.fixture
def frame(rows, saved):
    return pd.DataFrame(rows[:120, :3].round(5), columns=list("abc"))


def test_shards_are_matched_by_column_name(saved, tmp_path):
    saved("a,b\n1,2\n", "1.csv"), saved("B,a\n4,3\n", "2.csv"), saved("", "_SUCCESS")
    for paths in tmp_path, str(tmp_path / "*.csv"):
        assert_array_equal(jr.Moments(2).update(paths).mean(), [2, 3])
        assert_array_equal(rows_of(paths), [[1, 2], [3, 4]])
    saved("a,c\n1,2\n", "3.csv")
    with pytest.raises(ValueError, match=r"3\.csv: it has the columns a, c"):
        jr.Moments(2).update(tmp_path)


def test_a_file_that_changes_between_passes_is_an_error(saved):
    source = open_source(saved("a,b,c\n" + 3 * "1,2,3\n"), DENSE)
    assert source.reduce(lambda chunk: len(chunk.rows)) == 3
    saved("a,b,c\n" + 4 * "1,2,3\n")
    with pytest.raises(ValueError, match="changed"):
        source.reduce(lambda chunk: len(chunk.rows))


@pytest.mark.parametrize("suffix", WRITERS)
def test_small_shards_come_in_number_order_as_one_chunk(frame, suffix):
    for i in range(13):  # the last is empty
        WRITERS[suffix](frame[10 * i : 10 * i + 10], f"shard{i}.{suffix}")
    for paths in ".", "shard*":
        (chunk,) = jr.read(paths)
        assert_array_equal(chunk, frame)


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_fault_among_small_shards_is_named_with_its_own_row(frame, suffix):
    frame.loc[73, "b"] = np.nan
    for i in range(12):
        WRITERS[suffix](frame[10 * i : 10 * i + 10], f"shard{i}.{suffix}")
    row = {"npy": 3, "csv": 5}.get(suffix, 4)
    with pytest.raises(ValueError, match=rf"shard7\.{suffix}: .*row {row},"):
        jr.Moments(3).update(".")
    assert_array_equal(rows_of(".", drop_incomplete=True), frame.dropna())


def test_only_the_first_shard_may_have_the_header(frame, saved):
    frame[:100].to_csv("1.csv", index=False)
    saved("1,2,3\n2,9,4\n3,7,4\n4,1,8\n5,2,2\n", "2.csv")
    assert rows_of(".").shape == (105, 3)


def test_ids_are_judged_across_tiny_shards(saved):
    for i in range(30):
        saved(f"n,x\n{i},0.5\n", f"{i}.csv")
    with pytest.raises(ValueError, match="n: probably ids"):
        rows_of(".")


def test_links_are_followed_and_each_file_is_read_once(saved):
    saved("x\n1\n", "data/a.csv"), saved("x\n2\n", "elsewhere/b.csv")
    os.symlink("../elsewhere", "data/linked")
    os.symlink("a.csv", "data/latest.csv")
    os.symlink(".", "data/loop")
    for paths in "data", ["data", "data/a.csv", "elsewhere/*"]:
        assert_array_equal(rows_of(paths), [[1], [2]])
    os.symlink("nowhere", "data/c.csv")
    with pytest.raises(FileNotFoundError, match=r"broken link to nowhere: 'data/c\.csv'"):
        jr.read("data")


def test_a_file_that_is_named_twice_counts_twice_aloud(saved):
    with pytest.warns(UserWarning, match="named again"):
        assert len(rows_of([saved("x\n1\n")] * 2)) == 2


def test_markers_are_passed_over_and_other_underscores_aloud(saved):
    (
        saved("x\n1\n", "out/a.csv"),
        saved("", "out/b.csv"),
        saved("x\n", "out/0.csv"),
        saved("{}", "out/_SUCCESS"),
        saved("?", "out/.a.crc"),
    )
    for paths in "out", "out/*", ["out/_SUCCESS", "out/a.csv"]:
        assert_array_equal(rows_of(paths), [[1]])
    saved("x\n1\n", "out/_temporary/a.csv")
    with pytest.warns(UserWarning, match="passed over out/_temporary"):
        assert_array_equal(rows_of("out"), [[1]])


def test_what_dask_writes(frame):
    dd.from_pandas(frame, 12).to_parquet("parts", write_metadata_file=True)
    assert_array_equal(rows_of("parts"), frame)


@pytest.mark.parametrize("index", [pd.RangeIndex(5, 245, 2), pd.Index(np.arange(120) / 2)])
def test_a_parquet_index_is_a_feature_only_if_named(frame, index):
    frame.set_index(index.rename("time")).to_parquet("a.parquet")
    assert_array_equal(rows_of("a.parquet"), frame)
    assert_array_equal(rows_of("a.parquet", columns="time")[:, 0], index)


def test_a_partition_key_is_a_feature_only_if_named(frame):
    frame = frame.assign(month=1 + np.arange(120) // 10)
    frame.to_parquet("data", partition_cols=["month"])
    assert_array_equal(rows_of("data"), frame[list("abc")])
    assert_array_equal(rows_of("data", columns=["month", "b"]), frame[["month", "b"]])


def test_a_shard_of_null_lists_and_an_unused_column_do_no_harm(saved):
    for name, lists in ("1", [None] * 2), ("2", [[1, 2], [3, 4]]):
        other = pa.FixedShapeTensorArray.from_numpy_ndarray(np.eye(2))
        pq.write_table(
            pa.table({"v": pa.array(lists, pa.list_(pa.float64())), "o": other}), f"{name}.parquet"
        )
    for paths in ".", ["2.parquet", "1.parquet"]:
        assert_array_equal(rows_of(paths, columns="v", drop_incomplete=True), [[1, 2], [3, 4]])


def test_a_models_numbered_names_are_not_positions(frame):
    frame.to_parquet("a.parquet")
    moments = jr.Moments(3).update(frame.set_axis(list("123"), axis=1))
    with pytest.raises(ValueError, match="no column '1'"):
        moments.update(Path("a.parquet"))


def test_shards_are_matched_by_name_after_one_without_names(saved):
    saved("9,2\n", "1.csv"), saved("a,b\n9,2\n", "2.csv"), saved("b,a\n2,9\n", "3.csv")
    assert_array_equal(rows_of("."), [[9, 2]] * 3)
