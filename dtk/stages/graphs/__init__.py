"""Lexicons, language models and graphs"""
