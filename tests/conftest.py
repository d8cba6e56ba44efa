import json
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import jennrich as jr
import planted
from jennrich.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def root():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def rows():
    return planted.mixture(6000, 8, 4, separation=12, unequal=True)[0]


@pytest.fixture(scope="session")
def mixture(rows):
    return jr.SphericalGaussianMixture(4).fit(rows)


@pytest.fixture(scope="session")
def counts():
    return planted.corpus(4000, 300, 5, alpha0=0.5)[0]


@pytest.fixture(scope="session")
def lda(counts):
    return jr.LatentDirichletAllocation(5).fit(counts, vocabulary=[f"w{i}" for i in range(300)])


@pytest.fixture(scope="session")
def run():
    """Runs a program, and returns what it printed."""

    def run(*command, **options):
        done = subprocess.run(
            [str(part) for part in command], capture_output=True, text=True, check=False, **options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def python(run, root):
    """Runs code in a new interpreter, which can import `planted`."""
    return lambda code, **options: run(sys.executable, "-c", code, cwd=root / "tests", timeout=300, **options)


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Writes a file in a new working folder."""
    monkeypatch.chdir(tmp_path)

    def saved(content, name="table.csv"):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return saved


@pytest.fixture
def jennrich(saved, capsys):
    """Runs a command, and returns its output, or with a `status` its complaint."""

    def jennrich(command, status=0):
        try:
            returned = main(shlex.split(command))
        except SystemExit as exit:
            returned = exit.code
        printed = capsys.readouterr()
        assert returned == status, printed.err
        return printed.err if status else json.loads(printed.out) if "--json" in command else printed.out

    return jennrich


@pytest.fixture
def table(rows, jennrich):
    """A frame, which is also in rows.csv, with a mixture of it in model.npz."""
    frame = pd.DataFrame(rows[:400], columns=list("abcdefgh"), copy=True)
    frame.to_csv("rows.csv", index=False)
    jennrich("mixture rows.csv -k 4 -o model.npz")
    return frame
