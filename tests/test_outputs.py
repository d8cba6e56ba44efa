"""No output destroys data, is read back as data, or is other than its name says."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

import jennrich as jr

pytestmark = pytest.mark.filterwarnings("default")
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses devices, owners and signals")


def command(line, **options):
    return subprocess.run([sys.executable, "-m", "jennrich", *line.split()], check=False, **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("topics posts.txt --stop-words stop -o stop", "it is an input too"),
        ("topics rows.csv --vocabulary stop -o stop", "it is an input too"),
        ("moments rows.csv model.npz -o model.npz", "it is an input too"),
        ("apply model.npz rows.csv -o link.csv", "it is an input too"),
        ("mixture rows.csv --plot a.png --plot-spectrum ./a.png", "it is given for two outputs"),
        ("moments . -o total.npz", "the next run would read it"),
        ("apply model.npz '**/r*.csv' -o results.csv", "the next run would read it"),
        ("mixture rows.csv -o model.csv", "a result is saved as .npz"),
        ("mixture rows.csv -o model.npz.gz", "a result is saved as .npz"),
        ("mixture rows.csv --plot a.png.gz", "a plot must end in"),
        ("apply model.npz rows.csv -o a.xlsx", "rows are written as"),
        ("apply model.npz rows.csv -o a.parquet.gz", "rows are written as"),
        ("apply model.npz rows.csv -o a.parquet.gzip", "rows are written as"),
    ],
)
def test_a_harmful_output_is_refused_before_any_work(jennrich, saved, table, line, message):
    saved("aa bb\n" * 9, "posts.txt"), saved("aa\n", "stop")
    os.symlink("rows.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in jennrich(line, 1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.bz2", "a.csv.xz", "a.tsv", "a.parquet"])
def test_rows_are_written_as_the_name_says(jennrich, table, name):
    jennrich(f"apply model.npz 'r*.csv' --keep a -o {name}")
    written = (
        pd.read_parquet(name) if "parquet" in name else pd.read_csv(name, sep="\t" if "tsv" in name else ",")
    )
    assert_array_equal(written["label"], jr.load("model.npz").predict(table))


@pytest.mark.parametrize("option", ["--drop-incomplete", ""])
def test_readers_see_a_row_for_every_input_row(jennrich, table, option):
    table.iloc[[0, 2, 3, 399]] = np.nan
    table.to_csv("new.csv", index=False)
    jennrich(f"apply model.npz new.csv {option} -o out.csv")
    for written in pd.read_csv("out.csv"), pyarrow.csv.read_csv("out.csv").to_pandas():
        assert_array_equal(written["label"].isna(), table["a"].isna())


def test_kept_codes_stay_distinct(jennrich, table):
    kept = {
        "code": ["1.10", "1.1"],
        "version": ["1", "1.0"],
        "cost": ["2.0", "2.5"],
        "label": "x",
        "predicted_label": "y",
    }
    table[:2].assign(**kept).to_csv("new.csv", index=False)
    jennrich(f"apply model.npz new.csv --keep {','.join(kept)} -o out.parquet")
    written = pd.read_parquet("out.parquet")
    assert written.shape == (2, 6) and written.iloc[0, :5].tolist() == ["1.10", "1", 2.0, "x", "y"]


@posix_only
def test_standard_output_is_appended_to_and_holds_only_the_rows(table, saved):
    with saved("precious\n", "log").open("a") as log:
        command("apply model.npz rows.csv -o /dev/stdout", stdout=log)
    first, header, *labels = Path("log").read_text().splitlines()
    assert (first, header) == ("precious", '"label"')
    assert_array_equal(np.array(labels, int), jr.load("model.npz").predict(table))


@posix_only
def test_a_model_may_go_to_a_pipe_or_to_nowhere(jennrich, table, saved):
    piped = command("mixture rows.csv -k 4 -o /dev/stdout", capture_output=True).stdout
    assert_array_equal(jr.load(saved(piped, "piped.npz")).means_, jr.load("model.npz").means_)
    assert "weight" in jennrich("mixture rows.csv -k 4 -o /dev/null")


def test_standard_output_may_not_go_to_an_input(table):
    with open("rows.csv", "a") as file:
        assert command("apply model.npz rows.csv", stdout=file).returncode == 1
    assert pd.read_csv("rows.csv").shape == table.shape


@posix_only
def test_a_read_only_file_is_not_replaced(python):
    code = """
import os, tempfile, jennrich as jr
moments, save = jr.Moments(2), jr.save
if os.getuid() == 0:
    os.setuid(65534)
with tempfile.NamedTemporaryFile() as file:
    os.chmod(file.name, 0o444)
    try:
        save(moments, file.name)
    except PermissionError:
        print(os.path.getsize(file.name))
"""
    assert python(code).strip() == "0"


@posix_only
def test_a_replaced_file_keeps_its_owner_and_mode(saved, mixture):
    path = saved("old", "model.npz")
    owner = (1234, 4321) if os.getuid() == 0 else (os.getuid(), os.getgid())
    os.chown(path, *owner), path.chmod(0o640)
    jr.save(mixture, path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (*owner, 0o640)


@posix_only
def test_a_terminated_save_leaves_nothing_behind(saved):
    code = """
import signal, numpy as np, jennrich as jr
np.savez = lambda *_, **__: signal.raise_signal(signal.SIGTERM)
jr.save(jr.Moments(2), "a.npz")
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGTERM
    assert not os.listdir()


def test_a_kept_column_gets_one_type_that_suits_every_shard(jennrich, table):
    table[:2].assign(note=None, n=1).to_parquet("1.parquet")
    table[:1].assign(note="x", n=1.5).to_parquet("2.parquet")
    jennrich("apply model.npz 1.parquet 2.parquet --keep note,n -o out.parquet")
    assert pq.read_table("out.parquet").drop_columns("label").to_pydict() == {
        "note": [None, None, "x"],
        "n": [1, 1, 1.5],
    }


def test_ids_and_dates_in_json_are_kept_as_they_are(jennrich, table):
    table[:1].assign(id=np.uint64(2**64 - 3), day="2020-01-31").to_json(
        "a.jsonl", orient="records", lines=True
    )
    assert f'{2**64 - 3},"2020-01-31",' in jennrich("apply model.npz a.jsonl --keep id,day")
