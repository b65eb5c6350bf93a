"""Lattices"""
