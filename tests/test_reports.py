"""A report says what happened, and a result that should not be trusted comes with a warning."""

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import jennrich as jr
import planted
from jennrich import LatentDirichletAllocation, SphericalGaussianMixture, _core
from jennrich.models.mixture import algebraic as mixture_algebra
from jennrich.models.topics import algebraic as topic_algebra

ignoring_doubts = pytest.mark.filterwarnings("ignore::jennrich.FitWarning")


def moments_of(rows):
    return jr.Moments(rows.shape[1]).update(rows)


def ring(n_clusters):
    angles = 2 * np.pi * np.arange(n_clusters) / n_clusters
    return make_blobs(4000, centers=20 * np.c_[np.cos(angles), np.sin(angles)], random_state=0)[0]


# Tensors


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("gaps", [False, True])
def test_every_start_has_an_error_of_the_callers_tensor(gaps, nonnegative):
    T = 1e3 * planted.tensor((60, 14, 12), 6, 0.2, kind="positive")[0]
    if gaps:
        T[:, :5, :5] = np.nan
    cp = jr.decompose(T, 3, nonnegative=nonnegative)
    report = cp.report
    assert nonnegative or len(report.starts) > 1
    assert (report.start, report.relative_error, "") in report.starts
    errors = np.array([trial.objective for trial in report.starts]) / planted.error(cp.to_tensor(), T)
    assert errors.min() > 0.999 and errors.max() < 1.5


def test_a_clean_tensor_needs_one_start_and_no_move():
    report = jr.decompose(planted.tensor((20, 21, 22), 4, 0.05)[0], 4).report
    assert (report.starts, report.n_moves) == ((("jennrich", report.relative_error, ""),), 0)


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("T", [np.zeros((4, 5, 6)), planted.tensor((4, 5, 6), 2)[0]])
def test_a_solution_of_a_lower_rank_is_a_fallback(T, refine):
    report = jr.decompose(T, 3, refine=refine).report
    assert report.start == "fallback" and [trial.start for trial in report.starts] == ["fallback"]


@pytest.mark.parametrize("noise", [0, 0.01])
def test_an_unrefined_fit_has_converged_only_if_it_is_exact(noise):
    report = jr.decompose(planted.tensor((9, 10, 11), 3, noise)[0], 3, refine=False).report
    assert (report.converged, report.n_iter) == (noise == 0, 0)


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("noise", [1e-10, 0.1])
def test_without_a_tolerance_refinement_converges_at_rounding(noise, nonnegative):
    T, _ = planted.tensor((9, 10, 11), 3, noise, kind="positive")
    assert jr.decompose(T, 3, tol=0, nonnegative=nonnegative).report.converged


@pytest.mark.parametrize(("rank", "unique"), [(8, True), (9, False)])
def test_kruskals_condition(rank, unique):
    T, factors = planted.tensor((6, 6, 6), rank)
    assert jr.decompose(T, init=(None, factors)).report.unique == unique


def test_three_dependent_columns_lower_a_k_rank():
    factors = planted.tensor((6, 6, 6), 8)[1]
    factors[0][:, 2] = factors[0][:, 0] + factors[0][:, 1]
    assert not jr.decompose(planted.dense(factors), init=(None, factors)).report.unique


@ignoring_doubts
@pytest.mark.parametrize("kind", ["real", "positive", "complex"])
@pytest.mark.parametrize("rank", [3, 4])
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_term_of_noise_is_not_unique(missing, rank, kind):
    T, _ = planted.tensor((15, 20, 25), 3, 0.01, kind=kind)
    T[np.random.default_rng(0).random(T.shape) < missing] = np.nan
    assert jr.decompose(T, rank, nonnegative=kind == "positive").report.unique == (rank == 3)


@ignoring_doubts
def test_degenerate_and_complex_only_fits_are_not_unique():
    border = np.zeros((2, 2, 2))
    border[0, 0, 1] = border[0, 1, 0] = border[1, 0, 0] = 1
    rotation = np.array([np.eye(2), [[0, -1], [1, 0]]])
    assert not jr.decompose(border, 2).report.unique
    assert not jr.decompose(rotation, 2, refine=False).report.unique


@pytest.mark.parametrize("kind", ["real", "complex"])
@pytest.mark.parametrize("overlap", [0, 3])
def test_two_observed_blocks_must_overlap(overlap, kind):
    T, factors = planted.tensor((14, 30, 12), 3, 0.01, kind=kind)
    T[:7, 15 + overlap :] = T[7:, :15] = np.nan
    assert jr.decompose(T, init=(None, factors)).report.unique == (overlap > 0)


@pytest.mark.parametrize("n_observed", [2, 3])
def test_a_slice_needs_an_entry_for_each_term(n_observed):
    T, factors = planted.tensor((10, 11, 12), 3)
    kept = np.arange(n_observed)
    T[0], T[0, kept, kept] = np.nan, T[0, kept, kept]
    assert jr.decompose(T, init=(None, factors)).report.unique == (n_observed == 3)


def test_a_chosen_rank_at_its_cap():
    T, _ = planted.tensor((2, 2, 40), 2, 0.01)
    assert len(jr.decompose(T).weights) == 2
    diagonal = np.eye(3)
    scores = np.random.default_rng(0).standard_normal((200, 3))
    T = planted.dense([diagonal, diagonal, scores]) + planted.tensor((3, 3, 200), 30)[0] / 12
    with pytest.warns(jr.FitWarning, match="highest that"):
        assert len(jr.decompose(T).weights) == 3


# Mixtures


def test_a_mixture_that_needs_no_search(mixture):
    assert mixture.report_.starts == (("jennrich", mixture.lower_bound_, ""),)
    assert mixture.report_.n_moves == 0


def test_both_starts_of_a_search_are_listed():
    rows, _ = planted.mixture(5000, 10, 4)
    model = SphericalGaussianMixture(4).fit(rows * np.linspace(1, 2, 10))
    assert sorted(trial.start for trial in model.report_.starts) == ["fallback", "jennrich"]
    assert model.report_.starts[-1][:2] == (model.report_.start, model.lower_bound_)


def test_a_size_that_the_search_found_is_a_fallback():
    model = SphericalGaussianMixture().fit(ring(8))
    assert (model.n_components_, model.report_.start) == (8, "fallback")
    assert model.report_.n_moves > 0


@pytest.mark.parametrize("form", [np.asarray, moments_of])
@pytest.mark.parametrize("refine", [False, True])
def test_one_component_is_a_fallback(form, refine):
    rows, _ = planted.mixture(2000, 5, 1)
    model = SphericalGaussianMixture(1, refine=refine).fit(form(rows))
    assert model.converged_ and model.report_.starts == (("fallback", pytest.approx(model.score(rows)), ""),)


def test_steps_after_a_search_are_counted():
    rows, _ = planted.mixture(3000, 2, 4, separation=4)
    model = SphericalGaussianMixture(4, tol=1e-5, max_iter=1000).fit(rows)
    assert model.report_.searched and model.converged_ and model.n_iter_ > 2
    with pytest.warns(jr.FitWarning, match="did not converge"):
        model.set_params(max_iter=model.n_iter_ - 1).fit(rows)
    assert model.n_iter_ == model.max_iter


def test_a_moment_estimate_is_measured_on_the_rows(rows):
    model = SphericalGaussianMixture(4, refine=False, tol=1e-9).fit(rows)
    assert model.lower_bound_ == pytest.approx(model.score(rows), abs=1e-4)
    assert (model.converged_, model.n_iter_) == (False, 0)
    assert model.set_params(tol=1).fit(rows).converged_


def test_a_fit_to_moments_counts_its_own_steps(rows):
    model = SphericalGaussianMixture(4).fit(moments_of(rows))
    assert model.converged_ and model.n_iter_ > 0 and np.isnan(model.report_.starts[0].objective)
    assert not model.set_params(refine=False).fit(moments_of(rows)).converged_


@pytest.mark.parametrize("form", [np.asarray, moments_of])
@pytest.mark.parametrize(
    ("d", "k", "asked", "message"),
    [(12, 3, 4, "fewer than 4"), (12, 5, 3, "not the same in all"), (3, 7, "auto", "varying features")],
)
def test_a_moment_estimate_that_its_evidence_contradicts(d, k, asked, message, form):
    rows, _ = planted.mixture(20_000, d, k, 12)
    with pytest.warns(jr.FitWarning, match=message):
        SphericalGaussianMixture(asked, refine=False).fit(form(rows))


def test_a_moment_estimate_worse_than_one_gaussian():
    rows = np.random.default_rng(0).random((5000, 8)) * np.arange(1, 9)
    with pytest.warns(jr.FitWarning, match="worse than one Gaussian"):
        model = SphericalGaussianMixture(6, refine=False).fit(rows)
    assert model.score(rows) < SphericalGaussianMixture(1).fit(rows).score(rows)


def test_a_size_near_its_cap_needs_the_spectrum_to_confirm_it():
    with pytest.warns(jr.FitWarning, match="max_components=9"):
        SphericalGaussianMixture(max_components=9).fit(ring(8))
    assert SphericalGaussianMixture(max_components=6).fit(planted.mixture(5000, 10, 5)[0]).n_components_ == 5


def test_empty_and_twin_components(rows, mixture):
    with pytest.warns(jr.FitWarning, match="2 would get no row"):
        SphericalGaussianMixture(5).fit(np.tile(rows[:3], (50, 1)))
    with pytest.warns(jr.FitWarning, match="1 would get no row"):
        SphericalGaussianMixture(means_init=np.vstack([mixture.means_, np.full(8, 1e3)])).fit(rows)
    with pytest.warns(jr.FitWarning, match="copies"):
        SphericalGaussianMixture(means_init=mixture.means_[[0, 0, 1, 2, 3]]).fit(rows)


def test_a_column_in_other_units(rows):
    with pytest.warns(jr.FitWarning, match="far from spherical"):
        SphericalGaussianMixture(4).fit(rows * np.r_[1000, np.ones(7)])


# Topics


@ignoring_doubts
@pytest.mark.parametrize(("size", "start"), [(1, "fallback"), (5, "jennrich"), (8, "fallback")])
def test_topics_grew_from_jennrich_only_if_it_gave_them_all(counts, size, start):
    model = LatentDirichletAllocation(size).fit(counts)
    of_a_word = pytest.approx(model.score(counts) / counts.sum(), abs=0.02)
    assert (model.report_.start, model.report_.starts) == (start, ((start, of_a_word, ""),))


def test_a_falling_likelihood_is_not_convergence(counts, monkeypatch):
    expectation, falls = _core.topic_expectation, iter(range(100))

    def falling(*arguments):
        sums = expectation(*arguments)
        return sums._replace(log_likelihood=sums.log_likelihood - next(falls) * float(counts.sum()))

    monkeypatch.setattr(_core, "topic_expectation", falling)
    with pytest.warns(jr.FitWarning, match="did not converge in 6"):
        assert not LatentDirichletAllocation(5, max_iter=6).fit(counts).report_.converged


def test_moment_topics_claim_no_convergence(counts):
    report = LatentDirichletAllocation(5, refine=False).fit(counts).report_
    assert (report.converged, report.n_iter) == (False, 0) and np.isnan(report.starts[0].objective)


def test_moment_topics_say_what_they_could_not_find(counts):
    with pytest.warns(jr.FitWarning, match="more than 3 topics.*do not determine alpha0"):
        LatentDirichletAllocation(3, refine=False).fit(counts)
    with pytest.warns(jr.FitWarning, match="do not determine alpha0"):
        LatentDirichletAllocation(2, refine=False).fit(planted.corpus(4000, 300, 2)[0])


def test_every_doubt_about_topics_is_named(counts):
    with pytest.warns(jr.FitWarning, match="max_components=4.*did not converge"):
        LatentDirichletAllocation("auto", max_components=4, max_iter=1).fit(counts)


# Both models


def test_an_unconverged_subspace_is_reported_where_no_em_follows(counts, monkeypatch):
    lanczos = _core.leading_eigenpairs

    def cut_short(matrix, *, n_products, **options):
        return lanczos(matrix, n_products=2, **options)

    monkeypatch.setattr(_core, "leading_eigenpairs", cut_short)
    with pytest.warns(jr.FitWarning, match="eigenvectors"):
        LatentDirichletAllocation(5, refine=False).fit(counts)
    with pytest.warns(jr.FitWarning, match="eigenvectors"):
        SphericalGaussianMixture(3, refine=False).fit(planted.mixture(5000, 300, 3, 30)[0])


def test_a_refusal_is_not_taken_for_a_lack_of_rank(rows, counts, monkeypatch):
    def refuse(*_, **options):
        _core.require_memory(1e30, "this")

    for algebra in mixture_algebra, topic_algebra:
        monkeypatch.setattr(algebra, "solve_symmetric", refuse)
    for model, data in (SphericalGaussianMixture(4), rows), (LatentDirichletAllocation(5), counts):
        with pytest.raises(ValueError, match="memory"):
            model.fit(data)
