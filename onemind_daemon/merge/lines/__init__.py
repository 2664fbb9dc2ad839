"""What the records of a file come to, line by line. Nothing here guesses."""
