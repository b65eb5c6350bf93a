"""Score spaces, dynamic kernels and augmented models."""
