import cv2
import numpy as np
import PIL.Image
import pytest

from bench.core import images
from bench.core.errors import BadInput
from bench.core.images import read_image

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)
ALPHA = np.zeros_like(RAMP)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "pixels"),
    [
        *((suffix, RAMP) for suffix in ("png", "bmp", "tif", "pgm")),
        *((suffix, RAMP[:, :31]) for suffix in ("bmp", "tif")),
        *((suffix, np.dstack([RAMP] * 3)) for suffix in ("png", "bmp", "tif")),
        ("png", np.dstack([RAMP, ALPHA])),
        ("png", np.dstack([RAMP, RAMP, RAMP, ALPHA])),
    ],
)
def test_8_bits_come_back_as_saved(suffix, pixels, channels, tmp_path):
    PIL.Image.fromarray(pixels).save(path := tmp_path / f"Stähle 钢.{suffix}")
    image = read_image(path, channels)
    assert np.array_equal(image, np.dstack([np.atleast_3d(pixels)[..., 0]] * channels))
    assert image.dtype == np.uint8 and image.flags.writeable and image.flags.c_contiguous


@pytest.mark.parametrize("window", [None, (0, 4080)])
@pytest.mark.parametrize(("suffix", "planes"), [("png", 1), ("tif", 1), ("png", 3), ("tif", 3)])
def test_12_bits_keep_every_level(suffix, planes, window, tmp_path):
    cv2.imwrite(str(path := tmp_path / f"deep.{suffix}"), np.dstack([RAMP.astype(np.uint16) * 16] * planes))
    assert np.array_equal(read_image(path, 1, window)[..., 0], RAMP)


@pytest.mark.parametrize("kind", [">u2", "float32"])
def test_big_endian_and_float_tiff(kind, tmp_path):
    PIL.Image.fromarray((RAMP * 3.0).astype(kind)).save(tmp_path / "deep.tif")
    assert np.array_equal(read_image(tmp_path / "deep.tif", 1)[..., 0], RAMP)


@pytest.mark.parametrize(("depth", "red"), [(np.uint8, 255), (np.uint16, 4095)])
def test_colour_is_rgb(depth, red, tmp_path):
    cv2.imwrite(str(tmp_path / "red.png"), np.full((4, 4, 3), (0, 0, red), depth))
    assert read_image(tmp_path / "red.png", 3)[0, 0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_exif_rotation_is_applied_once(suffix, tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100} if suffix == "jpg" else {}
    PIL.Image.fromarray(RAMP).save(path := tmp_path / f"turned.{suffix}", exif=exif, **options)
    assert np.abs(read_image(path, 1)[..., 0].astype(int) - np.rot90(RAMP, -1)).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif"])
def test_a_cut_file_is_named(suffix, tmp_path):
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)).save(
        path := tmp_path / f"cut.{suffix}"
    )
    path.write_bytes(path.read_bytes()[:-900])
    with pytest.raises(BadInput, match=f"cut.{suffix}"):
        read_image(path, 1)


def test_the_pixel_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MOST_PIXELS", 255)
    PIL.Image.fromarray(RAMP).save(tmp_path / "large.png")
    with pytest.raises(BadInput, match="limit of 255 pixels"):
        read_image(tmp_path / "large.png", 1)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("depth", "planes"), [(np.uint8, 1), (np.uint8, 3), (np.uint16, 1), (np.uint16, 3)])
def test_reading_band_by_band_changes_no_pixel(depth, planes, channels, tmp_path, monkeypatch):
    pixels = np.random.default_rng(0).integers(0, np.iinfo(depth).max, (203, 150, planes), depth)
    cv2.imwrite(str(path := tmp_path / "large.png"), pixels)
    whole = read_image(path, channels)
    monkeypatch.setattr(images, "BAND_PIXELS", 1000)
    assert np.array_equal(read_image(path, channels), whole)
    assert images.intensity_levels(pixels) == tuple(
        np.percentile(pixels, [0.01, 50, 99.99], method="nearest")
    )
