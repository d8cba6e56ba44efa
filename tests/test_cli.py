import csv
import datetime
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import jennrich as jr
import planted

pytestmark = pytest.mark.filterwarnings("default")

THEMES = [["café", "bread", "butter", "sugar"], ["goal", "match", "team", "coach"]]
POSTS = [" ".join(np.random.default_rng(i).choice(THEMES[i % 3 == 0], 8)) + " and the" for i in range(90)]


def test_mixture_summaries(jennrich, table):
    facts = jennrich("mixture rows.csv --json")
    assert (facts["n_rows"], facts["columns"], len(facts["components"])) == (400, list("abcdefgh"), 4)
    assert_allclose([part["mean"] for part in facts["components"]], jr.load("model.npz").means_, atol=1e-3)
    assert "weight  deviation  mean" in jennrich("mixture rows.csv -k 2 --columns a,3-4 --variance shared")
    assert jennrich("mixture rows.csv -k 2 --covariance full --json")["covariance_type"] == "full"
    assert "cannot go with" in jennrich("mixture rows.csv --covariance full --variance shared", 2)


def test_apply_writes_probabilities_and_densities_of_rows_with_gaps(jennrich, table):
    table.loc[1, "c"] = np.nan
    table.to_csv("new.csv", index=False)
    jennrich("apply model.npz new.csv --probabilities --log-density -o out.parquet")
    model, written = jr.load("model.npz"), pd.read_parquet("out.parquet")
    assert list(written) == ["label", *(f"probability_{j}" for j in range(4)), "log_density"]
    assert_allclose(written.iloc[:, 1:5], model.predict_proba(table))
    assert_allclose(written["log_density"], model.score_samples(table))


def test_apply_matches_by_name_and_keeps_types(jennrich, table):
    kept = {"id": 2**63 - 1 - np.arange(400), "date": datetime.date(2020, 1, 31), "zip": "007", "cost": 1.5}
    table.iloc[:, ::-1].assign(**kept).to_csv("new.csv", index=False)
    jennrich("apply model.npz new.csv --keep id,date,zip,cost -o labels.parquet")
    expected = pd.DataFrame(kept).assign(label=jr.load("model.npz").predict(table))
    assert pq.read_table("labels.parquet").to_pydict() == expected.to_dict("list")


def test_parquet_types_pass_through(jennrich, table):
    extra = {
        "id": pa.array([2**64 - 1, None] * 200, pa.uint64()),
        "label": pa.array(["x"] * 400).dictionary_encode(),
        "at": pa.array(range(400), pa.timestamp("ns", "UTC")),
    }
    pq.write_table(pa.table(table.to_dict("list") | extra), "new.parquet")
    jennrich("apply model.npz new.parquet --keep id,label,at -o out.parquet")
    assert (
        pq.read_table("out.parquet").drop_columns("predicted_label").to_pydict()
        == pa.table(extra).to_pydict()
    )
    assert pq.read_schema("out.parquet").types[:3] == [pa.uint64(), pa.string(), pa.timestamp("ns", "UTC")]


def test_text_stays_text_in_a_spreadsheet(jennrich, table):
    notes = ["=1+1", "@cmd", "-x", "+y", "-5", 'a, "b"\nc']
    table[:6].assign(**{"=note": notes}).to_csv("new.csv", index=False)
    written = [row[0] for row in csv.reader(io.StringIO(jennrich("apply model.npz new.csv --keep =note")))]
    assert written == ["'=note", "'=1+1", "'@cmd", "'-x", "'+y", *notes[4:]]


def test_an_incomplete_row_keeps_its_place(jennrich, table):
    jennrich("mixture rows.csv -k 4 --variance per_component -o model.npz")
    table.loc[1, "c"] = np.nan
    table[:3].to_csv("new.csv", index_label="n")
    assert "row 3, column 'c'" in jennrich("apply model.npz new.csv -o out.csv", 1)
    assert not Path("out.csv").exists()
    jennrich("apply model.npz new.csv --keep n --drop-incomplete -o out.csv.gz")
    assert list(pd.read_csv("out.csv.gz")["label"].isna()) == [False, True, False]


def test_moments_merge_and_make_a_mixture(jennrich, rows):
    for i, part in enumerate(np.split(rows, 3)):
        np.save(f"{i}.npy", part)
    jennrich("moments 0.npy -o all.npz"), jennrich("moments 1.npy -o 1.npz")
    assert jennrich("moments all.npz 1.npz 2.npy -o total.npz --json")["n_rows"] == 6000
    assert_allclose(jr.load("total.npz").central(3), jr.Moments(8).update(rows).central(3), atol=1e-10)
    assert len(jennrich("mixture total.npz --json")["components"]) == 4


def test_saved_cross_moments_merge_with_their_own_kind_and_with_rows(jennrich, rows):
    for i, part in enumerate(np.split(rows[:4000], 2)):
        jr.save(jr.CrossMoments((2, 3, 3)).update(part), f"{i}.npz")
    np.save("rest.npy", rows[4000:])
    assert jennrich("moments 0.npz 1.npz rest.npy -o total.npz --json")["view_sizes"] == [2, 3, 3]
    expected = jr.Moments(8).update(rows)
    assert_allclose(jr.load("total.npz").central(3), expected.central(3)[:2, 2:5, 5:], atol=1e-10)
    jr.save(expected, "full.npz")
    assert "holds a Moments" in jennrich("moments 0.npz full.npz -o mixed.npz", 1)
    assert "holds a CrossMoments" in jennrich("mixture total.npz", 1)


@pytest.mark.parametrize(
    "corpus",
    [
        "lines.txt",
        "folder",
        "folder/*.txt --document file",
        "posts.csv --text-column text",
        "posts.jsonl --text-column text",
    ],
)
def test_topics_of_text(jennrich, corpus):
    posts = [*POSTS[:5], "", *POSTS[5:]]
    Path("lines.txt").write_text("\n".join(posts).replace("é", "e\u0301"), "utf-8")
    pd.DataFrame({"n": range(91), "text": posts}).to_csv("posts.csv", index=False)
    pd.DataFrame({"n": range(91), "text": posts}).to_json("posts.jsonl", orient="records", lines=True)
    Path("folder").mkdir()
    for i, post in enumerate(posts):
        Path(f"folder/{i:02}.txt").write_text(post, "utf-8")
    facts = jennrich(f"topics {corpus} -k 2 -o model.npz --json")
    assert (facts["n_documents"], facts["n_words"]) == (91, 8)
    assert [set(topic["words"][:4]) for topic in facts["components"]] == [set(theme) for theme in THEMES]
    shares = pd.read_csv(
        io.StringIO(jennrich(f"apply model.npz {corpus.removesuffix(' --text-column text')}"))
    )
    assert list(shares["topic_1"].round()) == [
        float(post[:4].strip() in "goal match team coach") * bool(post) for post in posts
    ]


def test_stop_words_and_vocabulary_size(jennrich):
    Path("lines.txt").write_text("\n".join(POSTS), "utf-8")
    Path("stop.txt").write_text("AND\nthe\ngoal\n")
    sizes = [
        jennrich(f"topics lines.txt -k 1 {option} --json")["n_words"]
        for option in ("--stop-words none", "--stop-words stop.txt", "--max-words 3")
    ]
    assert sizes == [10, 7, 3]


def test_topics_of_counts(jennrich, counts, lda):
    sp.save_npz("counts.npz", counts)
    Path("words.txt").write_text("\r\n".join(lda.vocabulary_))
    facts = jennrich("topics counts.npz -k 5 --vocabulary words.txt -o model.npz --json")
    assert [topic["words"] for topic in facts["components"]] == lda.top_words()
    jennrich("apply model.npz counts.npz -o shares.parquet")
    assert_allclose(pd.read_parquet("shares.parquet"), lda.transform(counts), rtol=1e-6)
    assert "Only 5" in jennrich("topics counts.npz -k 6 --json")["warnings"][0]


def test_decompose(jennrich):
    T, _ = planted.tensor((8, 9, 10), 3)
    np.save("T.npy", T)
    assert (
        jennrich("decompose T.npy -o cp.npz --plot cp.svg --plot-spectrum spectrum.png --json")["rank"] == 3
    )
    assert_allclose(jr.load("cp.npz").to_tensor(), T, atol=1e-9)
    assert "<svg" in Path("cp.svg").read_text("utf-8") and Path("spectrum.png").read_bytes().startswith(
        b"\x89PNG"
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("mixture absent.csv", "absent.csv: No such file"),
        ("mixture rows.csv -k 999", "rows.csv: -k is 999"),
        ("mixture rows.csv --columns z", "rows.csv: there is no column 'z'"),
        ("mixture rows.csv -o rows.csv", "rows.csv: it is an input too"),
        ("mixture rows.csv -o absent/model.npz", "absent/model.npz: "),
        ("mixture rows.csv --plot a.txt", "a.txt: a plot must end in"),
        ("mixture model.npz", "model.npz: it holds a GaussianMixture"),
        ("topics rows.csv", "rows.csv: Negative values"),
        ("decompose rows.csv", "rows.csv: a tensor must be"),
        ("apply rows.csv rows.csv", "rows.csv: cannot be read as a result"),
        ("apply model.npz rows.csv -o model.npz", "model.npz: it is an input too"),
        ("apply model.npz rows.csv --keep id", "rows.csv: there is no column 'id'"),
        ("apply model.npz rows.csv --columns a,b", "rows.csv: X has 2 features"),
    ],
)
def test_bad_input_gets_one_line(jennrich, table, command, message):
    before = Path("rows.csv").read_bytes()
    (line,) = jennrich(command, 1).splitlines()
    assert line.startswith(f"jennrich: error: {message}")
    assert Path("rows.csv").read_bytes() == before


@pytest.mark.parametrize(
    "option",
    ["-k 0", "--threads 0", "--seed -1", "--max-iter x", "--encoding hex", "--delimiter ab", "--columns ''"],
)
def test_a_bad_option_gets_status_2(jennrich, option):
    assert option.split()[0] in jennrich(f"mixture rows.csv {option}", 2).splitlines()[-1]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"author": "anon", "text": "aa bb"}\n' * 9, "", "--text-column"),
        ('{"text": "aa bb"}\n' * 9, "--document line", "it is a JSON Lines table"),
        ('7,"aa, bb",2020\n' * 9, "", "could be prose or a table"),
        ("10 20 30 40\n" * 9, "", "could be prose or a table"),
        ("doc1\tnews\taa bb cc\n" * 9, "", "could be prose or a table"),
        ("doc1\tnews\taa bb cc\n" * 9, "--text-column 3", "--header or --no-header"),
    ],
)
def test_only_prose_is_tokenised_whole(jennrich, saved, content, options, message):
    assert message in jennrich(f"topics {saved(content, 'a.txt')} {options}", 1)


def test_counts_in_a_text_file_are_counts(jennrich, saved, counts, lda):
    entries = counts.tocoo()
    sizes = "\n".join(map(str, [*counts.shape, counts.nnz]))
    np.savetxt(
        "docword.txt", np.c_[entries.row + 1, entries.col + 1, entries.data], "%d", header=sizes, comments=""
    )
    jennrich("topics docword.txt -k 5 -o model.npz")
    assert_allclose(jr.load("model.npz").components_, lda.components_)


def test_a_partition_key_can_be_kept(jennrich, table):
    table.assign(year=2020 + np.arange(400) // 100).to_parquet("data", partition_cols=["year"])
    jennrich("apply model.npz data --keep year -o out.parquet")
    written = pd.read_parquet("out.parquet")
    assert list(written["year"]) == list(2020 + np.arange(400) // 100)
    assert list(written["label"]) == list(jr.load("model.npz").predict(table))
