"""The store's layout and formats, and this machine's own files."""
