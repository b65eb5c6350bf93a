"""Training objectives, each of which ends as signed frame weights."""
