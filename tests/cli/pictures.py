"""Pictures that the tests draw."""

import base64
import io

from PIL import Image, ImageDraw


def circle(colour, size=(96, 64)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).ellipse((0, 0, size[0] * 0.8, size[1] * 0.9), fill=colour)
    return image


def file_of(image, kind="png", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def encoded(image, kind="png", **options):
    """An image, or the bytes of a file, in base64."""
    data = image if isinstance(image, bytes) else file_of(image, kind, **options)
    return base64.b64encode(data).decode()
