"""Reading hosts."""
