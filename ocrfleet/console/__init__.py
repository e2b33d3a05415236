"""What people read on a terminal: sizes, safe text and progress."""
