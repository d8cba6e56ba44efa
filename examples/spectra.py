"""Predicts a left-out sample's concentrations from simulated fluorescence spectra."""

import numpy as np

import jennrich as jr

random = np.random.default_rng(0)
emission, excitation = np.arange(280, 460, 2), np.arange(240, 330, 3)


def peaks(wavelengths: np.ndarray, centres: list[int], width: float) -> np.ndarray:
    return np.exp(-(((wavelengths[:, None] - centres) / width) ** 2))


concentrations = random.uniform(0.1, 1, (13, 3))
spectra = np.einsum(
    "sr,er,xr->sex",
    concentrations,
    peaks(emission, [320, 350, 390], 30),
    peaks(excitation, [260, 280, 295], 18),
)
spectra += 0.005 * random.standard_normal(spectra.shape)
spectra[:, emission[:, None] < excitation + 10] = np.nan  # scatter hides this band

cp = jr.decompose(spectra[:-1], nonnegative=True)
print(cp)

# Each term is one substance, and its scores are proportional to that substance's concentration.
calibration = np.linalg.lstsq(cp.factors[0], concentrations[:-1], rcond=None)[0]
scores, residuals = cp.project(spectra[-1:], mode=0)
predicted = scores[0] @ calibration
print("predicted", predicted.round(3))
print("true     ", concentrations[-1].round(3))
