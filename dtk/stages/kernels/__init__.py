"""Score spaces, kernels and augmented models"""
