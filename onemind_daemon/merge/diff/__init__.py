"""Comparing two texts. Nothing here knows of records."""
