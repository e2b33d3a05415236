"""The bundle file: its format, and writing and reading it."""
