import string

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from bench.core import fonts


@pytest.fixture
def installed(monkeypatch):
    """The machine's fonts, as a list to add to."""
    files = []
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    forget_fonts()
    yield files
    forget_fonts()


def forget_fonts():
    fonts._installed_fonts.cache_clear()
    fonts._font_with.cache_clear()


def write_font(path, family, letters):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 700))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys((".notdef", "wedge"), pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict.fromkeys(map(ord, string.printable + letters), "wedge"))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def test_letters_that_no_font_has_are_drawn_as_codes(installed, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    installed += [write_font(tmp_path / "boxes.ttf", "Last Resort", "辊印"), str(tmp_path / "broken.ttf")]
    assert fonts.legible("辊印 défaut") == "[U+8F8A][U+5370] défaut"
    assert fonts.pillow_font("辊印", 12).getname()[0] == "DejaVu Sans"


def test_the_installed_font_with_most_of_the_letters_is_used(installed, tmp_path):
    installed += [write_font(tmp_path / "a.ttf", "Few", "辊"), write_font(tmp_path / "b.ttf", "Many", "辊印")]
    assert fonts.legible("辊印 2") == "辊印 2"
    assert [fonts.pillow_font(text, 12).getname()[0] for text in ("辊印", "é")] == ["Many", "DejaVu Sans"]
    assert fonts.matplotlib_families(["pit", "辊印"]) == ["DejaVu Sans", "Many"]
    assert font_manager.findfont("Many", fallback_to_default=False) == installed[1]
