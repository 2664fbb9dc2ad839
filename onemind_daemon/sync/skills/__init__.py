"""Whole skills: which ones each agent has."""
