"""Finding out what the replicas hold, and recording the saves among that."""
