"""CSV and its relatives: where the table starts, what its first row is, and which columns are features."""

import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jennrich as jr
from jennrich.data.files import streams
from reading import rows_of

CLEAN = "a,b,c\n1.5,-2,30\n4,5.25,6000\n7,8,9\n"
VALUES = [[1.5, -2, 30], [4, 5.25, 6000], [7, 8, 9]]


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
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", batch_characters)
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
        (CLEAN.replace("-2", "(2)"), r"'\(2\)' is not a number"),
        (CLEAN.replace("-2", "[2]"), "is not a list of numbers"),
        (CLEAN + "1,2\n", "row 5 has 2 cell"),
        (CLEAN + "1,2,3\n" * 999 + "1,2,3,4\n", "row 1004 has 4 cell"),
        ("1,2\n" + "1,2,3\n" * 5, "row 1 has 2 cell"),
        (CLEAN + '1,2,"3\n4,5,6\n', "quote is out of place"),
        (CLEAN.replace(",", ";").replace(".", ","), "decimal and thousands"),
        (CLEAN.replace("a,b,c", "0,1,2"), "header=True or header=False"),
        (CLEAN.replace("a,b,c", "400,410,420"), "header=True or header=False"),
        (CLEAN.replace("a,b,c", "a,400,410"), "header=True or header=False"),
        (CLEAN.replace("\n", ",word\n"), "word: not numbers.*columns='1-3'"),
        ("user_id,x\n71,0.5\n12,0.7\n", "user_id: probably ids.*columns='2'"),
        ("Unnamed: 0,x\n0.5,0.5\n1.5,0.7\n", "probably ids"),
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
    saved("name,x\nTotal,5\nw,7\n", "1.csv")
    saved("name,x\nu,1\nv,2\nTotal,3\n", "2.csv")
    assert len(rows_of("1.csv", columns="x")) == 2
    with pytest.raises(ValueError, match=r"2\.csv: row 4 holds the totals"):
        rows_of("*.csv", columns="x")


@pytest.mark.parametrize(
    "axis",
    [
        np.arange(400, 406, 0.5),
        np.arange(4000, 3952, -4),
        np.arange(12) * 5 // 3 + 868,
        np.geomspace(0.28, 0.32, 12),
        [1043, 877, 2210],
        [450.123456, 532.654321],
        [0, 1],
        [0],
    ],
)
def test_a_header_of_numbers_is_never_taken_for_a_row(saved, axis):
    spectra = 0.3 + 0.01 * np.random.default_rng(0).normal(size=(100, len(axis)))
    np.savetxt("a.csv", spectra, "%.6f", ",", header=",".join(map(str, axis)), comments="")
    with pytest.raises(ValueError, match="header=True or header=False"):
        rows_of("a.csv")
    assert_allclose(rows_of("a.csv", header=True), spectra, atol=1e-6)


@pytest.mark.parametrize("spelling", ["%.18e", "%g", "%.2f", "%d"])
def test_ordinary_rows_seldom_raise_the_question(saved, spelling):
    random, n_asked = np.random.default_rng(0), 0
    for width in list(range(2, 12)) * 5:
        np.savetxt("a.csv", random.normal(size=(200, width)) * 10, spelling, ",")
        try:
            assert len(rows_of("a.csv")) == 200
        except ValueError:
            n_asked += 1
    assert n_asked <= 2


def test_a_model_shows_that_numbers_are_names(saved, rows):
    frame = pd.DataFrame(rows, columns=[str(400 + 2 * i) for i in range(8)])
    model = jr.SphericalGaussianMixture(4).fit(frame)
    frame.iloc[:, ::-1].to_csv("a.csv", index=False)
    assert_array_equal(model.predict("a.csv"), model.predict(frame))


@pytest.mark.parametrize(
    "content",
    [
        '"a" "b" "c"\n"7" 1.5 -2 30\n"2" 4 5.25 6000\n"5" 7 8 9\n',
        "a\tb\tc\nx\t1.5\t-2\t30\ny\t4\t5.25\t6000\nz\t7\t8\t9\n",
        '"","a","b","c"\n"x",1.5,-2,30\n"y",4,5.25,6000\n"z",7,8,9\n',
        ",a,b,c\n0.1,1.5,-2,30\n0.7,4,5.25,6000\n0.2,7,8,9\n",
        "# made by hand\n# a b c\n1.5 -2 30\n4 5.25 6000\n7 8 9\n# the end\n",
        "# a b c\n" + CLEAN[6:],
        "# " + CLEAN,
        "# a note\n" + CLEAN,
    ],
)
def test_tables_from_r_pandas_and_numpy(saved, content):
    path = saved(content, "a.txt")
    assert_array_equal(rows_of(path), VALUES)
    assert_array_equal(rows_of(path, columns=["c", "a"]), np.array(VALUES)[:, [2, 0]])
    assert jr.Moments(3).update(path).feature_names == ("a", "b", "c")


def test_a_title_is_not_taken_for_the_header_of_r(saved):
    with pytest.raises(ValueError, match=r"row 1 has 2 cell.*skip_rows"):
        rows_of(saved("My title\n1.5 -2 30\n4 5.25 6000\n7 8 9\n"))


def test_shuffled_row_numbers_are_not_fitted(saved):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"sample": random.permutation(5000), "x": random.random(5000), "n": np.arange(5000) % 7}
    )
    frame.to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="sample: probably ids"):
        rows_of("a.csv")


@pytest.mark.parametrize("spell", [str, lambda row: str(np.array(row)), lambda row: f"{{{row[0]},{row[1]}}}"])
def test_lists_in_a_cell(saved, spell):
    vectors = [[1.5, -2.0], [0.25, 1e-3], [3.0, 4.0]]
    pd.DataFrame({"text": list("xyz"), "vector": map(spell, vectors)}).to_csv("a.csv", index=False)
    assert_array_equal(rows_of("a.csv", columns="vector"), vectors)
    with pytest.warns(UserWarning, match="using the list column 'vector'"):
        assert_array_equal(rows_of("a.csv"), vectors)


def test_a_list_that_numpy_abbreviated_is_refused(saved):
    pd.DataFrame({"vector": [np.arange(2000.0)] * 2}).to_csv("a.csv", index=False)
    with pytest.raises(ValueError, match="row 2, column 'vector': the list was cut short"):
        rows_of("a.csv")


def test_infinity_is_dropped_like_a_gap(saved):
    assert_array_equal(rows_of(saved(CLEAN + "1,inf,3\n1,?,3\n"), drop_incomplete=True), VALUES)


def test_columns_may_be_any_sequence(saved):
    for columns in pd.Index(["a", "b"]), np.arange(2), range(2):
        assert_array_equal(rows_of(saved(CLEAN), columns=columns), np.array(VALUES)[:, :2])


def test_a_long_cell_does_not_change_the_limit_for_others(saved):
    limit = csv.field_size_limit()
    assert_array_equal(rows_of(saved(f'a,b\n1,"{"x" * 2 * limit}\n"\n'), columns="a"), [[1]])
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("axis", [[450, 550, 850], [2010, 2015, 2018, 2020]])
def test_a_short_header_within_the_range_of_the_data_is_doubted(saved, axis):
    pd.DataFrame(np.random.default_rng(0).integers(100, 3000, (300, len(axis))), columns=axis).to_csv(
        "a.csv", index=False
    )
    with pytest.raises(ValueError, match="header=True or header=False"):
        rows_of("a.csv")


def test_a_repeated_header_of_numbers_is_refused(saved, rows):
    for _ in range(2):
        pd.DataFrame(rows[:9], columns=range(400, 408)).to_csv("a.csv", index=False, mode="a")
    with pytest.raises(ValueError, match="row 11 repeats the header"):
        rows_of("a.csv", header=True)


def test_a_full_row_is_never_a_comment(saved):
    path = saved("# of visits,x\n1,0.5\n# 2,1.5\n3,2.5\n")
    assert_array_equal(rows_of(path, columns="x"), [[0.5], [1.5], [2.5]])
    with pytest.raises(ValueError, match="row 3, column '# of visits'"):
        rows_of(path)


def test_an_index_of_several_levels_is_left_out(saved):
    pd.DataFrame(VALUES, pd.MultiIndex.from_product([[7], [1, 2, 4]]), list("abc")).to_csv("a.csv")
    assert_array_equal(rows_of("a.csv"), VALUES)
