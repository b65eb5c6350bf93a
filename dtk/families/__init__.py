"""Exponential families and their mixtures."""
