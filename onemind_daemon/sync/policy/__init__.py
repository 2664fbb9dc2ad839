"""Which saves count as they are, which wait for a person, and how long old text is kept."""
