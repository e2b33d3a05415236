"""Looking at a host, which changes nothing."""
