"""Every public call on tiny and large input, beside its NumPy, TensorLy or scikit-learn counterpart."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.linalg
import tensorly as tl
from sklearn import decomposition, mixture
from tensorly import decomposition as cp

import jennrich as jr
from tests import planted

from .timing import heading, run, show, timed

RANDOM = np.random.default_rng(41)


def compare(name: str, ours: Callable[[], Any], theirs: Callable[[], Any], repeats: int = 1) -> None:
    own, other = timed(ours, 0.25, repeats)[1], timed(theirs, 0.25, repeats)[1]
    show(name, own * 1e3, other * 1e3, f"{other / own:.3g}" + " (slower)" * (own > max(other, 1e-3)))


def layouts(array: np.ndarray) -> dict[str, Any]:
    return {"": array, ", float32": array.astype(np.float32), ", Fortran": np.asfortranarray(array)}


def algebra() -> None:
    heading("algebra", "ms", "NumPy or TensorLy, ms", "ratio")
    for shape in (5, 6, 7), (211, 190, 233):
        real = RANDOM.standard_normal(shape)
        for kind, T in (layouts(real) | {", complex": real + 1j}).items():
            a, b, c = (RANDOM.standard_normal(n).astype(T.dtype) for n in shape)
            A, B, C = (RANDOM.standard_normal((n, 9)).astype(T.dtype) for n in shape)
            einsum = partial(np.einsum, optimize=T.size > 1000)
            for name, maps, formula in (
                ("T(u,I,I)", (a, None, None), "ijk,i->jk"),
                ("T(I,I,w)", (None, None, c), "ijk,k->ij"),
                ("T(u,v,w)", (a, b, c), "ijk,i,j,k"),
                ("T(I,B,I)", (None, B, None), "ijk,jb->ibk"),
                ("T(A,B,C)", (A, B, C), "ijk,ia,jb,kc->abc"),
            ):
                given = [part for part in maps if part is not None]
                compare(
                    f"{name} {shape}{kind}",
                    partial(jr.contract, T, *maps),
                    partial(einsum, formula, T, *given),
                )
        model = jr.decompose(planted.tensor(shape, 4)[0], 4)
        compare(f"unfold {shape}", partial(jr.unfold, real, 1), partial(tl.unfold, real, 1))
        compare(f"to_tensor {shape}", model.to_tensor, partial(tl.cp_to_tensor, model))
        A, B = (RANDOM.standard_normal((n, 37)) for n in shape[:2])
        compare(
            f"khatri_rao {shape[:2]}", partial(jr.khatri_rao, A, B), partial(scipy.linalg.khatri_rao, A, B)
        )
    for size, rank in (9, 3), (150, 150), (300, 60), (1201, 20):
        M = np.cov(planted.mixture(3 * size, size, rank + 1, 30)[0].T)
        eigh = partial(scipy.linalg.eigh, M, subset_by_index=(size - rank, size - 1))
        compare(f"whiten {size}, rank {rank}", partial(jr.whiten, M, rank), eigh)


def tensors() -> None:
    heading("decompositions", "ms", "TensorLy, ms", "ratio")
    for shape, rank in ((4, 5, 6), 2), ((61, 47, 83), 7), ((230, 210, 3), 200):
        T = planted.tensor(shape, rank, 0.05 * (rank < 100), kind="positive" if rank < 100 else "real")[0]
        name, gaps = f"{shape} rank {rank}", RANDOM.random(shape) < 0.3
        for kind, form in layouts(T).items():
            compare(name + kind, partial(jr.decompose, form, rank), partial(cp.parafac, form, rank))
        if rank > 100:
            continue
        Z, holed = planted.tensor(shape, rank, 0.05, kind="complex")[0], np.where(gaps, np.nan, T)
        compare(f"{name}, complex", partial(jr.decompose, Z, rank), partial(cp.parafac, Z, rank))
        compare(
            f"{name}, 30% missing",
            partial(jr.decompose, holed, rank),
            partial(cp.parafac, T * ~gaps, rank, mask=1.0 - gaps),
        )
        compare(
            f"{name}, non-negative",
            partial(jr.decompose, T, rank, nonnegative=True),
            partial(cp.non_negative_parafac_hals, T, rank),
        )
        compare(f"{name}, chosen", partial(jr.decompose, T), partial(cp.parafac, T, rank))
        S = planted.dense([RANDOM.standard_normal((shape[2], rank))] * 3)
        compare(
            f"symmetric {S.shape} rank {rank}",
            partial(jr.decompose_symmetric, S, rank),
            partial(cp.parafac, S, rank),
        )
        model = jr.decompose(T, rank)
        design = jr.khatri_rao(*model.factors[1:])
        compare(
            f"project {name}", partial(model.project, T), partial(np.linalg.lstsq, design, jr.unfold(T, 0).T)
        )


def third_moment(rows: Any) -> np.ndarray:
    centred = np.asarray(rows) - np.asarray(rows).mean(axis=0)
    return np.array([(centred * column[:, None]).T @ centred for column in centred.T]) / len(rows)


def moments() -> None:
    heading("moments", "ms", "NumPy, ms", "ratio")
    for n, d in (1, 11), (100, 11), (100, 150), (300_007, 11), (9001, 75):
        rows = RANDOM.standard_normal((n, d))
        for kind, form in (layouts(rows) | {", frame": pd.DataFrame(rows)}).items():
            compare(
                f"update {n} x {d}{kind}", partial(jr.Moments(d).update, form), partial(third_moment, form)
            )
    for d in 11, 150:
        m, rows = jr.Moments(d), RANDOM.standard_normal((d, d))
        compare(f"central(3) of {d} x {d}", partial(m.update(rows).central, 3), partial(third_moment, rows))
        compare(f"central(2) of {d} x {d}", partial(m.central, 2), partial(np.cov, rows))
        compare(
            f"merge at {d}",
            partial(m.merge, jr.Moments(d).update(rows + 1)),
            partial(np.add, m.raw(3), m.raw(3)),
        )


def compare_methods(name: str, ours: Any, theirs: Any, methods: str, *arguments: Any) -> None:
    for method in methods.split():
        compare(
            f"{method} {name}",
            partial(getattr(ours, method), *arguments),
            partial(getattr(theirs, method), *arguments),
        )


def mixtures() -> None:
    heading("mixtures", "ms", "scikit-learn, ms", "ratio")
    for n, d, k in (60, 3, 2), (1500, 700, 4), (150_001, 23, 2), (40_003, 9, 200), (30_011, 230, 200):
        rows = planted.mixture(n, d, k, 14)[0]
        ours, theirs = (
            jr.SphericalGaussianMixture(k),
            mixture.GaussianMixture(k, covariance_type="spherical", random_state=0),
        )
        forms = layouts(rows) | {", frame": pd.DataFrame(rows)} if k == 2 else {"": rows}
        for kind, form in forms.items():
            compare_methods(
                f"{n} x {d}, k={k}{kind}", ours, theirs, "fit predict predict_proba score_samples", form
            )
        compare_methods(f"{n} x {d}, k={k}", ours, theirs, "score bic", rows)
        compare_methods(f"{n} x {d}, k={k}", ours, theirs, "sample", n)
        for size in 1, 100:
            compare_methods(f"{size} x {d}, k={k}", ours, theirs, "predict", rows[:size])


def topics() -> None:
    heading("topics", "ms", "scikit-learn, ms", "ratio")
    for n, n_words, k in (40, 30, 2), (7001, 3001, 2), (3001, 5003, 200):
        counts = planted.corpus(n, n_words, k, length=70)[0].astype(np.int64)
        ours, theirs = (
            jr.LatentDirichletAllocation(k),
            decomposition.LatentDirichletAllocation(k, random_state=0),
        )
        compare_methods(f"{n} x {n_words}, k={k}", ours, theirs, "fit transform score perplexity", counts)
        compare_methods(f"{n} x {n_words}, k={k}, dense", ours, theirs, "transform", counts.toarray())
        for size in 1, 100:
            compare_methods(f"{size} x {n_words}, k={k}", ours, theirs, "transform", counts[1 : 1 + size])
        compare(f"top_words, k={k}", ours.top_words, partial(np.argsort, theirs.components_))
        compare(
            f"top_documents, k={k}",
            partial(ours.top_documents, counts),
            lambda m=theirs, X=counts: m.transform(X).argsort(axis=0),
        )


def programs() -> None:
    heading("whole programs", "ms", "pandas and scikit-learn or TensorLy, ms", "ratio")

    def python(*arguments: str) -> Callable[[], Any]:
        return partial(
            subprocess.run, [sys.executable, *arguments], cwd=folder, check=True, capture_output=True
        )

    race = partial(compare, repeats=5)
    with tempfile.TemporaryDirectory() as folder:
        race("import", python("-c", "import jennrich"), python("-c", "import tensorly"))
        for n in 100, 200_000:
            pd.DataFrame(planted.mixture(n, 20, 6)[0].round(5)).add_prefix("x").to_csv(
                Path(folder, "rows.csv"), index=False
            )
            read = "import pickle, pandas as p, sklearn.mixture as m; X = p.read_csv('rows.csv'); "
            fit = (
                read
                + "pickle.dump(m.GaussianMixture(6, covariance_type='spherical').fit(X), open('m.pkl', 'wb'))"
            )
            apply = read + "p.Series(pickle.load(open('m.pkl', 'rb')).predict(X)).to_csv('out.csv')"
            race(
                f"jennrich mixture, {n} rows",
                python("-m", "jennrich", "mixture", "rows.csv", "-k6", "-om.npz"),
                python("-c", fit),
            )
            race(
                f"jennrich apply, {n} rows",
                python("-m", "jennrich", "apply", "m.npz", "rows.csv", "-oout.csv"),
                python("-c", apply),
            )
            cube = "import pandas as p; X = p.read_csv('rows.csv').values; [(X.T * x) @ X for x in X.T]"
            race(
                f"jennrich moments, {n} rows",
                python("-m", "jennrich", "moments", "rows.csv", "-os.npz"),
                python("-c", cube),
            )
        counts = planted.corpus(5000, 3000, 10)[0].astype(int)
        lines = (" ".join(f"w{word}" for word in np.repeat(row.indices, row.data)) for row in counts)
        Path(folder, "text.txt").write_text("\n".join(lines))
        lda = (
            "from sklearn import decomposition as d; from sklearn.feature_extraction import text as t; "
            "d.LatentDirichletAllocation().fit(t.CountVectorizer().fit_transform(open('text.txt')))"
        )
        race("jennrich topics, 5000 lines", python("-m", "jennrich", "topics", "text.txt"), python("-c", lda))
        np.save(Path(folder, "T.npy"), planted.tensor((61, 47, 83), 7, 0.05)[0])
        parafac = "import numpy as n, tensorly.decomposition as d; d.parafac(n.load('T.npy'), 7)"
        race(
            "jennrich decompose",
            python("-m", "jennrich", "decompose", "T.npy", "--rank=7"),
            python("-c", parafac),
        )
        model, path = jr.load(Path(folder, "m.npz")), Path(folder, "copy")
        compare(
            "save",
            partial(jr.save, model, path),
            lambda: Path(folder, "m.pkl").write_bytes(pickle.dumps(model)),
        )
        compare("load", partial(jr.load, path), lambda: pickle.loads(Path(folder, "m.pkl").read_bytes()))


if __name__ == "__main__":
    run(algebra, tensors, moments, mixtures, topics, programs)
