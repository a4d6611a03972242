"""Runs runplan and its peers, checks their answers, and writes up the figures."""
