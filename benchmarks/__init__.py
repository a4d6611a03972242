"""Benchmarks of runplan. README.md in this folder says how to run them."""
