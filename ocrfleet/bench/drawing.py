"""The page that is measured when the user names none."""

import io
import random

from PIL import Image, ImageDraw, ImageFont

from ocrfleet.reading.pages import Page, Rendering

A4_INCHES = (8.27, 11.69)
SUBJECTS = (
    "The northern depot",
    "Our harbour office",
    "The second warehouse",
    "A regional supplier",
    "The night shift",
)
VERBS = ("received", "inspected", "returned", "shipped", "ordered", "repaired", "counted")
GOODS = ("steel frames", "paper rolls", "water pumps", "glass panels", "copper cables", "oak pallets", "door locks")
MONTHS = ("January", "March", "April", "June", "August", "October", "December")


def drawn_page(rendering: Rendering) -> Page:
    """A4 full of sentences, the same each time, in Pillow's own font so that none need be installed."""
    scale = min(rendering.dpi, (rendering.longest_side or float("inf")) / A4_INCHES[1])
    size = round(A4_INCHES[0] * scale), round(A4_INCHES[1] * scale)
    image, pick = Image.new("RGB", size, "white"), random.Random(0)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(max(1, scale / 5.5))
    pen.text((scale, 0.7 * scale), "Yearly report on stock", "black", ImageFont.load_default(max(1, scale / 3)))
    for line in range(30):
        what = f"{pick.choice(VERBS)} {pick.randrange(12, 990)} {pick.choice(GOODS)}"
        text = f"{pick.choice(SUBJECTS)} {what} on {pick.randrange(1, 29)} {pick.choice(MONTHS)} {2010 + line // 2}."
        pen.text((scale, scale * (1.4 + 0.27 * line + 0.3 * (line // 6))), text, "black", font)
    png = io.BytesIO()
    image.save(png, "PNG")
    return Page(png.getvalue(), "image/png", size)
