"""Pictures small enough to embed in the page."""

import base64
import io

import PIL.Image

from bench.core.images import Image

JPEG_QUALITY = 82


def data_uri(image: Image, longest_side: int) -> str:
    picture = PIL.Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)
    picture.thumbnail((longest_side, longest_side))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=JPEG_QUALITY, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
