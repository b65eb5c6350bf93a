"""dtk: the discriminative training toolkit."""
