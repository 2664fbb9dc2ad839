"""Keeps every replica of every shared file in step: observe, plan, apply, record.

Other packages come in by `session` and `engine`. docs/development.md defines the words, and follows one edit.
"""
