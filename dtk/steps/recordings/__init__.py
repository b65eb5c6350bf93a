"""Your own recordings and systems"""
