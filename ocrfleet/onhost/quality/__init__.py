"""Whether a replica reads, and how fast."""
