"""Loops over iterations and shards, run on this machine or through Slurm."""
