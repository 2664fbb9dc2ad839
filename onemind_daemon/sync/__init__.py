"""Keeps every replica of every shared file in step: observe, plan, apply, record.

Other packages come in by `session` and `engine` to change things, and by `reader` and `setup` to look.
docs/development.md defines the words, and follows one edit through the modules.
"""
