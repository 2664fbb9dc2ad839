"""Taking in what people already have, and giving it back."""
