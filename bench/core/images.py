"""Decoding image files: upright, with their contrast intact, as 8-bit arrays."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
from numpy.typing import NDArray

from bench.core.errors import BadInput

Image = NDArray[np.uint8]

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
MOST_PIXELS = 150_000_000
MOST_IMAGE_BYTES = 1 << 30

# Pillow has other decoders, and some of them start outside programs.
DECODERS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "WEBP")
DEEP_MODES = ("I", "F")
GREY_MODES = ("1", "L", "LA")
ORIENTATION_TAG = 0x0112
# A few dead or hot pixels must not set the contrast of a whole data set.
OUTLIER_PERCENT = 0.01

# MOST_PIXELS is the limit; Pillow's own warning starts below it.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


class Decoded(NamedTuple):
    pixels: np.ndarray
    """Upright, (height, width, 1 or 3), at the file's own depth, without alpha."""
    orientation: int
    """The EXIF orientation that was applied; 1 is none."""


def read_image(path: Path, channels: int, window: tuple[float, float] | None = None) -> Image:
    """A writable, contiguous array. `window` only concerns images deeper than 8 bits."""
    return as_image(decode(path, grey=channels == 1).pixels, channels, window)


def as_image(pixels: np.ndarray, channels: int, window: tuple[float, float] | None) -> Image:
    if pixels.dtype != np.uint8:
        pixels = _to_8_bits(pixels, window or intensity_range(pixels))
    if pixels.shape[2] > channels:
        pixels = np.array(PIL.Image.fromarray(pixels).convert("L"))[..., None]
    elif pixels.shape[2] < channels:
        pixels = np.repeat(pixels, channels, axis=2)
    return np.ascontiguousarray(pixels)


def decode(path: Path, grey: bool = False) -> Decoded:
    """With `grey`, formats that can skip their colour do so."""
    try:
        if path.stat().st_size > MOST_IMAGE_BYTES:
            raise BadInput(f"{path}: the file is larger than the limit of {MOST_IMAGE_BYTES >> 30} GB.")
        # Given a path, Pillow maps a plain TIFF into memory, and scrambles it if it is tagged as rotated.
        with path.open("rb") as stream, PIL.Image.open(stream, formats=DECODERS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            return _decode_open(file, path, grey)
    except PIL.Image.DecompressionBombError:
        raise BadInput(f"{path}: the image has more than the limit of {MOST_PIXELS:,} pixels.") from None
    except PIL.UnidentifiedImageError:
        raise BadInput(f"{path}: not a JPEG, PNG, BMP, TIFF, PGM or WebP image.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"{path}: the image cannot be read ({cause}).") from None


def has_colour(pixels: np.ndarray) -> bool:
    if pixels.shape[2] == 1:
        return False
    green = pixels[..., 1]
    return not (np.array_equal(pixels[..., 0], green) and np.array_equal(pixels[..., 2], green))


def intensity_range(pixels: np.ndarray) -> tuple[float, float]:
    values = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels
    if not values.size:
        return 0.0, 0.0
    low, high = np.percentile(values, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], method="nearest")
    return float(low), float(high)


def _decode_open(file: PIL.ImageFile.ImageFile, path: Path, grey: bool) -> Decoded:
    if file.format == "TIFF" and getattr(file, "is_animated", False):
        raise BadInput(f"{path}: the TIFF holds several pages. Save each frame as a file of its own.")
    deep_colour = file.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in file.tile[:1])
    if grey:
        file.draft("L", file.size)
    orientation = file.getexif().get(ORIENTATION_TAG, 1)
    if orientation not in range(2, 9):
        orientation = 1
    if deep_colour and file.format != "BMP":
        return Decoded(_decode_deep_colour(path), orientation)
    if orientation == 1 and (stored := _stored_grey(file, path)) is not None:
        return Decoded(stored, orientation)
    if orientation != 1:
        PIL.ImageOps.exif_transpose(file, in_place=True)
    if file.mode.startswith(DEEP_MODES):
        pixels = np.array(file)
        return Decoded(pixels.astype(pixels.dtype.newbyteorder("="), copy=False)[..., None], orientation)
    image = file.convert("RGBA") if file.mode == "P" else file
    mode = "L" if grey or image.mode in GREY_MODES else "RGB"
    pixels = np.array(image if image.mode == mode else image.convert(mode))
    return Decoded(np.atleast_3d(pixels), orientation)


def _stored_grey(file: PIL.ImageFile.ImageFile, path: Path) -> np.ndarray | None:
    """Line-scan cameras save plain rows of bytes, which need one read, and none of Pillow's three copies."""
    if len(file.tile) != 1 or file.mode != "L" or file.tile[0].codec_name != "raw":
        return None
    arguments = file.tile[0].args
    if arguments not in ("L", ("L", 0, 1), ("L", file.width, 1), ("L", file.width, -1)):
        return None
    pixels = np.fromfile(path, np.uint8, file.width * file.height, offset=file.tile[0].offset)
    if pixels.size < file.width * file.height:
        raise ValueError("the file is truncated")
    return pixels.reshape(file.height, file.width, 1)[:: -1 if arguments[-1] == -1 else 1]


def _decode_deep_colour(path: Path) -> np.ndarray:
    """Pillow keeps only the high byte of 16-bit colour, which leaves 12-bit data with 16 levels."""
    import cv2

    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if pixels is None:
        raise ValueError("its 16-bit colour data is damaged")
    return pixels[..., ::-1]


def _to_8_bits(pixels: np.ndarray, window: tuple[float, float]) -> Image:
    low, high = window
    scaled = pixels.astype(np.float32)
    scaled -= low
    scaled *= 255 / (high - low or 1)
    if pixels.dtype.kind == "f":
        np.nan_to_num(scaled, copy=False)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)
