"""Files that have no lines to merge, such as scripts and pictures."""
