"""Trees and feature transforms"""
