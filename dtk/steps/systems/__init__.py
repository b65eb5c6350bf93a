"""Training and testing whole systems"""
