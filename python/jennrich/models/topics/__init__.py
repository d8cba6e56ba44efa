"""Latent Dirichlet allocation."""

from .estimator import LatentDirichletAllocation

__all__ = ["LatentDirichletAllocation"]
