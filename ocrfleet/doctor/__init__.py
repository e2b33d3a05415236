"""Finding and explaining what is wrong with a fleet now."""
