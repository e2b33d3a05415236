"""Reading documents through the fleet."""
