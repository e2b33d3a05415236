"""From files, folders and URLs to the page images that a model reads."""
