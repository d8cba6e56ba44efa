"""Tensors: their algebra and their decompositions."""
