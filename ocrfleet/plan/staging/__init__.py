"""What must be on a host before a release can start there. None of it touches what is serving."""
