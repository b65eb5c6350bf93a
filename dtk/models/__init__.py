"""Acoustic models: what scores frames and accumulates statistics."""
