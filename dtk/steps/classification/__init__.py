"""Sequence classification"""
