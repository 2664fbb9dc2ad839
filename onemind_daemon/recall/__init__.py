"""Asking the memory a question: an index of notes and conversations, and what is found there."""
