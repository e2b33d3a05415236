"""Where files come from, besides a package index: a module for each kind of place and of artifact."""
