"""Drawing users' names: in an installed font that has their letters, and never as empty boxes."""

import string
from collections.abc import Iterable
from functools import cache, lru_cache

import PIL.ImageFont

from bench.core.folders import package_folder

DEFAULT_FAMILY = "DejaVu Sans"


def legible(text: str) -> str:
    """`text`, with a code such as [U+8F8A] for each letter that its best font lacks."""
    lacking = _best_font(text)[1]
    return "".join(f"[U+{ord(letter):04X}]" if letter in lacking else letter for letter in text)


def pillow_font(text: str, size: int) -> PIL.ImageFont.FreeTypeFont:
    """The font in which to draw `legible(text)`."""
    return _sized(_best_font(text)[0], size)


def matplotlib_families(texts: Iterable[str]) -> list[str]:
    """The `font.family` under which to draw each `legible(text)`."""
    from matplotlib import font_manager

    families = [DEFAULT_FAMILY]
    for file in sorted({_best_font(text)[0] for text in texts} - {_default_font()}):
        # Matplotlib's own list is cached, and lacks any font that was installed since.
        font_manager.fontManager.addfont(file)
        families.append(font_manager.get_font(file).family_name)
    return families


@cache
def _sized(file: str, size: int) -> PIL.ImageFont.FreeTypeFont:
    return PIL.ImageFont.truetype(file, size)


@cache
def _default_font() -> str:
    """Pillow's own font has no accents."""
    return str(package_folder("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")


def _best_font(text: str) -> tuple[str, frozenset[str]]:
    """Its file, and the letters that it lacks."""
    return _font_with(frozenset(letter for letter in text if not letter.isascii()))


@lru_cache(maxsize=4096)
def _font_with(letters: frozenset[str]) -> tuple[str, frozenset[str]]:
    best = _default_font(), letters and _lacking(_default_font(), letters)
    for file in _installed_fonts() if best[1] else ():
        if len(lacking := _lacking(file, letters)) < len(best[1]):
            best = file, lacking
        if not lacking:
            break
    return best


@cache
def _installed_fonts() -> list[str]:
    """Those that can also write digits and Latin letters, the plain styles first."""
    from matplotlib import font_manager, ft2font

    ranked = []
    for file in font_manager.findSystemFonts():
        try:
            font = ft2font.FT2Font(file)
        except OSError, RuntimeError:
            continue
        # A "last resort" font claims every letter, and draws a box for it.
        usable = font.scalable and "lastresort" not in font.family_name.replace(" ", "").lower()
        if usable and all(font.get_char_index(ord(letter)) for letter in string.ascii_letters + "09[]+"):
            ranked.append((font.style_name not in ("Regular", "Book"), "Sans" not in font.family_name, file))
    return [file for *_, file in sorted(ranked)]


def _lacking(file: str, letters: frozenset[str]) -> frozenset[str]:
    from matplotlib.ft2font import FT2Font

    font = FT2Font(file)
    return frozenset(letter for letter in letters if not font.get_char_index(ord(letter)))
