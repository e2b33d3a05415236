"""vLLM's flags, as people write them and as each version takes them."""
