"""Getting files onto the controller, verified."""
