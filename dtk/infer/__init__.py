"""Scoring, search and forward-backward. Nothing here knows a model."""
