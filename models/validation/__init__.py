"""Errors and warnings about a campaign as a whole."""
