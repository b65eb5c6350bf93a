"""Acoustic features and their transforms."""
