import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import jennrich as jr


def excused(model):
    reason = "the search draws its sample by row, as KMeans draws its start"
    is_mixture = isinstance(model, jr.GaussianMixture | jr.SphericalGaussianMixture)
    return {"check_sample_weight_equivalence_on_dense_data": reason} if is_mixture else {}


@pytest.mark.filterwarnings("ignore::jennrich.FitWarning")
@parametrize_with_checks(
    [jr.GaussianMixture(2), jr.SphericalGaussianMixture(2), jr.LatentDirichletAllocation(2)],
    expected_failed_checks=excused,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
