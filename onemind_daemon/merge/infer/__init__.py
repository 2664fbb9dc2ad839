"""All guessing: which version a save was made from, and which of its lines are new."""
