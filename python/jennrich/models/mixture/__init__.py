"""Mixtures of Gaussians."""

from .estimator import GaussianMixture
from .spherical_estimator import SphericalGaussianMixture

__all__ = ["GaussianMixture", "SphericalGaussianMixture"]
