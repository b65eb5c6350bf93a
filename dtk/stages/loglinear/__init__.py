"""Log-linear models and kernels"""
