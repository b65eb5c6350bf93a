"""Parameter updates: maximum likelihood, the growth transform and gradient methods."""
