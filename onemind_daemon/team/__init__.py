"""Team context: one file for each domain, which every agent reads and only its owner writes."""
