"""Text and JSON as people save them: reading them, and changing them without disturbing the rest."""
