"""Frozen types, units, and the expansion of claims into runs. Imports no other layer."""
