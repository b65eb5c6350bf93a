"""Log-linear models"""
