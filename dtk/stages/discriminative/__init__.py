"""Discriminative training"""
