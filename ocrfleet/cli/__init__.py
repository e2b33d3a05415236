"""The ocrfleet command: arguments, tables, JSON and exit codes."""
