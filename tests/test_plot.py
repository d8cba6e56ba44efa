import io

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jennrich as jr
import planted


def drawn(figure):
    figure.savefig(io.BytesIO())
    return figure.axes


def test_factors_and_their_spectrum():
    cp = jr.decompose(planted.tensor((8, 9, 10), 3, 0.01)[0])
    for panel, factor in zip(drawn(jr.plot.factors(cp)), cp.factors, strict=True):
        assert_allclose([line.get_ydata() for line in panel.lines], factor.T)
    assert_allclose(drawn(jr.plot.spectrum(cp))[0].lines[0].get_ydata(), cp.report.spectrum[:3])
    with pytest.raises(ValueError, match='rank="auto"'):
        jr.plot.spectrum(jr.decompose(np.ones((2, 2, 2)), 1))


@pytest.mark.parametrize(("d", "k"), [(8, 4), (8, 1), (1, 2)])
def test_a_mixture_in_its_plane(rows, d, k):
    (panel,) = drawn(jr.plot.mixture(jr.SphericalGaussianMixture(k).fit(rows[:, :d]), rows[:, :d]))
    assert (len(panel.lines), len(panel.collections[0].get_offsets())) == (k, 6000)


def test_top_words_and_their_spectrum(lda):
    assert [
        [label.get_text() for label in panel.get_yticklabels()] for panel in drawn(jr.plot.topics(lda, 4))
    ] == lda.top_words(4)
    assert drawn(jr.plot.spectrum(lda))[0].lines[-1].get_ydata()[0] == lda.report_.noise_level
