"""What to put behind a transparent image, so that all that is drawn on it can be seen."""

from PIL import Image, ImageChops, ImageFilter

# In the order of our liking.
_GROUNDS = (255, 0, 128, 192, 64)
# Marks that are nearer to the ground than this fade into it.
_CONTRAST = 64
_NEGLIGIBLE = 0.001


def _ground(grey: Image.Image, alpha: Image.Image) -> int:
    # Only what touches the ground needs to differ from it. Text on an opaque card has the card behind it.
    clear = alpha.point(lambda value: 255 * (value < 224))
    near = clear.filter(ImageFilter.BoxBlur(1)).point(lambda value: 255 * (value > 0))
    shades = grey.histogram(ImageChops.darker(near, alpha.point(lambda value: 255 * (value >= 32))))

    def lost(ground: int) -> float:
        faded = sum(count * max(0, 1 - abs(shade - ground) / _CONTRAST) ** 2 for shade, count in enumerate(shades))
        return max(faded, _NEGLIGIBLE * sum(shades))

    return min(_GROUNDS, key=lost)


def on_a_ground(image: Image.Image) -> Image.Image:
    """On white; on black if its marks are light; on grey if they are of both kinds."""
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    if alpha.getextrema() == (255, 255):
        return image.convert("RGB")
    paper = Image.new("RGB", image.size, (_ground(image.convert("L"), alpha),) * 3)
    paper.paste(image, mask=alpha)
    return paper
