"""Predicts a run's time and memory from its workload."""
