"""Which level each claim gets: the MILP and the local search."""
