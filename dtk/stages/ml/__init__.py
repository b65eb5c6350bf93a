"""Maximum-likelihood training"""
