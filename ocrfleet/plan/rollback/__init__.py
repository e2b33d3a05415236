"""Going back one release."""
