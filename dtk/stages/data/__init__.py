"""Data folders and tables"""
