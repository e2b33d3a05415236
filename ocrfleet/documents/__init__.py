"""The documents service: a server that takes a whole file, and spreads its pages over the fleet."""
