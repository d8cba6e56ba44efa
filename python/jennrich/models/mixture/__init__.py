"""Spherical Gaussian mixtures: moments, then EM."""

from .estimator import SphericalGaussianMixture

__all__ = ["SphericalGaussianMixture"]
