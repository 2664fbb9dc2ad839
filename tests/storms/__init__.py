"""Agents on several machines edit one MEMORY.md at once, with real daemons and a sync client between them."""
