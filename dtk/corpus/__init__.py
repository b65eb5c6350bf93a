"""Recordings with typed transcripts: reading them, pronouncing their words, and timing them."""
