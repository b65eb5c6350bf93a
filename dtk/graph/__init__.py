"""Lexicons, language models and the graphs built from them."""
