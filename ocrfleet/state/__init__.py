"""What hosts say of themselves, as models."""
