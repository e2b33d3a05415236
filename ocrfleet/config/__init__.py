"""Reading site files and recipes."""
