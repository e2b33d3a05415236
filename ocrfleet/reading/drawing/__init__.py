"""From a document to the images that a model reads."""
