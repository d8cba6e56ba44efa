"""The examples, and the code in the manual."""

import os
import re
import runpy
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page.name: code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (code := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))
}


@pytest.fixture
def shell(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    return lambda name: run("sh", ROOT / "examples" / name)


@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_a_page_runs_and_its_assertions_hold(page, shell):
    exec(compile("\n".join(PAGES[page]), page, "exec"), {"__name__": "page"})


def test_the_quickstart():
    results = runpy.run_path(str(ROOT / "examples/quickstart.py"))
    assert results["cp"].report.relative_error < 0.5 and results["mixture"].converged_
    assert any("class" in words for words in results["lda"].top_words())


def test_spectra():
    results = runpy.run_path(str(ROOT / "examples/spectra.py"))
    np.testing.assert_allclose(results["predicted"], results["concentrations"][-1], atol=0.01)


def test_posts_to_topics(shell):
    shell("posts_to_topics.sh")
    shares = pd.read_csv("shares.csv", index_col=["id", "page"])
    assert list(shares.index) == list(pd.read_csv("posts.csv", index_col=["id", "page"]).index)
    np.testing.assert_allclose(shares.sum(axis=1), 1, rtol=1e-5)


def test_embeddings_to_labels(shell):
    shell("embeddings_to_labels.sh")
    labels = pd.read_parquet("labels.parquet")
    assert list(labels["id"] - 2**60) == list(range(18_000))
    assert (
        sorted(labels["label"][:6]) == list(range(6))
        and list(labels["label"]) == list(labels["label"][:6]) * 3000
    )
