"""The long-running process, and what it reports."""
