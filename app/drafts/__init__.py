"""Drafts a campaign from the files that users already have."""
