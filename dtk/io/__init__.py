"""Kaldi's file formats, tables, data folders and audio."""
