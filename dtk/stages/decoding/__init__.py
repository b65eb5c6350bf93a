"""Decoding and scoring"""
