"""What a site file and its recipes say, as models. Nothing here reads a file."""
