"""From a page's images to its text."""
