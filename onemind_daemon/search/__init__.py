"""Words, ranking and meaning, for the skill catalog and for recall alike."""
