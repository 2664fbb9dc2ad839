"""Merging, with no disk and no clock. docs/merging.md explains the model."""
