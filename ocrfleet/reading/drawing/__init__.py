"""From a document to the images that a model reads.

The content decides the format, not the extension. A file is a PDF if pdfium, Chrome's renderer, opens it. These are the
pages of each format:

- PDF: Each page as a viewer shows it, with its rotation, its `UserUnit`, filled form fields and annotations.
- TIFF: Each image but thumbnails. A fax with unequal resolutions is stretched to square pixels.
- PNG, JPEG, WebP, BMP: One. Of an animation, the first frame.

Pages are turned upright by their EXIF tag, and scaled down to the recipe's longest side, if it has one. A transparent
image is laid on white, or on black or grey if its marks are light. CMYK becomes RGB without colour management. Scans
with 16-bit or float samples are scaled to 8 bits from the range that they use.

An upright grey or RGB PNG or JPEG that needs no scaling is sent as it is. So is the JPEG of a PDF page that holds
nothing else, if it has 0.75 to 1.5 times the resolution that the recipe asks for. Other pages are sent as PNG, or as
JPEG if they were one or are noisy, as photos and most scans are. Its quality is 95, or 90 past 8 million pixels.

A long screenshot or receipt would be illegible once a model had shrunk it. So a page is cut into slices, between its
lines, if it is over 2.5 times as high as wide, and higher than 2,048 pixels or the recipe's longest side. The slices do
not overlap. They are read in order and joined into one page. A table that crosses a cut comes out as two.

ocrfleet comes with Noto Sans CJK, for PDFs that name a Chinese, Japanese or Korean font and do not embed it. It needs
no system fonts and no network for that. In these cases a page is still read, but marked `not drawn`, with the cause:

- Its text is in a font that is neither embedded nor installed, and no other font has its letters.
- An embedded font is so damaged that the page comes out white.
- An image on it cannot be decoded, or a TIFF's rows are torn.
"""
