"""`ocrfleet bundle`: gathering what goes into a bundle."""
