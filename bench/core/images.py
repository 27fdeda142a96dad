"""Decoding image files: upright, with their contrast intact, as 8-bit arrays."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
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
# A large image is converted band by band, so that no step holds a second copy of all of it.
BAND_PIXELS = 4_000_000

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
        grey = np.empty((*pixels.shape[:2], 1), np.uint8)
        for rows in bands(*pixels.shape[:2]):
            grey[rows, :, 0] = np.asarray(PIL.Image.fromarray(pixels[rows]).convert("L"))
        pixels = grey
    elif pixels.shape[2] < channels:
        pixels = np.repeat(pixels, channels, axis=2)
    return np.ascontiguousarray(pixels)


def decode(path: Path, grey: bool = False) -> Decoded:
    """With `grey`, formats that can skip their colour do so."""
    with open_image(path) as file:
        return decode_open(file, path, grey)


@contextmanager
def open_image(path: Path) -> Iterator[PIL.ImageFile.ImageFile]:
    """Within the limits. Whatever fails inside the block becomes a message that names the file."""
    try:
        if path.stat().st_size > MOST_IMAGE_BYTES:
            raise BadInput(f"{path}: the file is larger than the limit of {MOST_IMAGE_BYTES >> 30} GB.")
        # Given a path, Pillow maps a plain TIFF into memory, and scrambles it if it is tagged as rotated.
        with path.open("rb") as stream, PIL.Image.open(stream, formats=DECODERS) as file:
            if file.width * file.height > MOST_PIXELS:
                raise PIL.Image.DecompressionBombError
            yield file
    except PIL.Image.DecompressionBombError:
        raise BadInput(f"{path}: the image has more than the limit of {MOST_PIXELS:,} pixels.") from None
    except PIL.UnidentifiedImageError:
        raise BadInput(f"{path}: not a JPEG, PNG, BMP, TIFF, PGM or WebP image.") from None
    except MemoryError:
        raise BadInput(f"{path}: there is not enough free memory to decode the image.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInput(f"{path}: the image cannot be read ({cause}).") from None


def bands(height: int, width: int) -> list[slice]:
    step = max(1, BAND_PIXELS // max(1, width))
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def has_colour(pixels: np.ndarray) -> bool:
    if pixels.shape[2] == 1:
        return False
    parts = (pixels[rows] for rows in bands(*pixels.shape[:2]))
    return any((part[..., 0] != part[..., 1]).any() or (part[..., 2] != part[..., 1]).any() for part in parts)


def intensity_range(pixels: np.ndarray) -> tuple[float, float]:
    low, _, high = intensity_levels(pixels)
    return low, high


def intensity_levels(pixels: np.ndarray) -> tuple[float, float, float]:
    """The darkest, the median and the brightest, without the outliers."""
    percents = np.array([OUTLIER_PERCENT, 50, 100 - OUTLIER_PERCENT])
    if pixels.dtype == np.uint16:
        counts = sum(
            np.bincount(pixels[rows].ravel(), minlength=1 << 16) for rows in bands(*pixels.shape[:2])
        )
        levels = np.searchsorted(np.cumsum(counts), np.rint((pixels.size - 1) * (percents / 100)), "right")
    elif (values := pixels[np.isfinite(pixels)]).size:
        levels = np.percentile(values, percents, method="nearest", overwrite_input=True)
    else:
        levels = np.zeros(3)
    return float(levels[0]), float(levels[1]), float(levels[2])


def decode_open(file: PIL.ImageFile.ImageFile, path: Path, grey: bool = False) -> Decoded:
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
    if file.width * file.height <= BAND_PIXELS:
        return Decoded(_as_array(file, grey), orientation)
    pixels = None
    for rows in bands(file.height, file.width):
        band = _as_array(file.crop((0, rows.start, file.width, rows.stop)), grey)
        if pixels is None:
            pixels = np.empty((file.height, *band.shape[1:]), band.dtype)
        pixels[rows] = band
    assert pixels is not None
    return Decoded(pixels, orientation)


def _as_array(image: PIL.Image.Image, grey: bool) -> np.ndarray:
    if image.mode.startswith(DEEP_MODES):
        pixels = np.array(image)
        return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)[..., None]
    image = image.convert("RGBA") if image.mode == "P" else image
    mode = "L" if grey or image.mode in GREY_MODES else "RGB"
    return np.atleast_3d(np.array(image if image.mode == mode else image.convert(mode)))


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
    image = np.empty(pixels.shape, np.uint8)
    for rows in bands(*pixels.shape[:2]):
        scaled = pixels[rows].astype(np.float32)
        scaled -= low
        scaled *= 255 / (high - low or 1)
        if pixels.dtype.kind == "f":
            np.nan_to_num(scaled, copy=False)
        image[rows] = np.rint(scaled.clip(0, 255, out=scaled), out=scaled)
    return image
