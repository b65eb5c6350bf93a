"""HMM topologies, transitions and context trees."""
