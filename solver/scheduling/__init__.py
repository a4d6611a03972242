"""The list scheduler."""
