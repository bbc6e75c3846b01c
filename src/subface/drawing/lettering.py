"""A font for a name in any script, from those that the machine has."""

import shutil
import subprocess
from collections.abc import Iterator
from functools import lru_cache

from PIL import ImageFont

from subface.files.names import printable

# Broad fonts that come with Windows and macOS. Elsewhere fontconfig is asked.
_SYSTEM_FONTS = (
    "segoeui.ttf",
    "msyh.ttc",
    "malgun.ttf",
    "Nirmala.ttf",
    "LeelawUI.ttf",
    "Arial Unicode.ttf",
)
_NO_CHARACTER = "\U0010ffff"


def lettering(text: str, size: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """Text and a font that can draw it. Letters that no font has become their code points."""
    text, font = _choose(printable(text))
    return text, font.font_variant(size=size)


def fitted(text: str, size: int, width: float) -> tuple[str, ImageFont.FreeTypeFont]:
    """The same, made smaller and then cut short until it is no wider than `width`."""
    text, font = lettering(text, size)
    if font.getlength(text) > width:
        font = font.font_variant(size=max(min(size, 9), int(size * width / font.getlength(text))))
    while len(text) > 4 and font.getlength(text) > width:
        text = f"{text[:-4]}..."
    return text, font


@lru_cache(maxsize=256)
def _choose(text: str) -> tuple[str, ImageFont.FreeTypeFont]:
    built_in = ImageFont.load_default(16)
    assert isinstance(built_in, ImageFont.FreeTypeFont)
    best, missing = built_in, _missing(built_in, text)
    if missing:
        for font in _system_fonts(text):
            if len(lacks := _missing(font, text)) < len(missing):
                best, missing = font, lacks
            if not missing:
                break
    return "".join(f"[{ord(c):X}]" if c in missing else c for c in text), best


def _system_fonts(text: str) -> Iterator[ImageFont.FreeTypeFont]:
    files = _SYSTEM_FONTS
    if fc_match := shutil.which("fc-match"):
        pattern = "sans:charset=" + " ".join(f"{ord(c):x}" for c in set(text))
        found = subprocess.run([fc_match, "-f", "%{file}", pattern], capture_output=True, text=True)
        files = (found.stdout, *files)  # type: ignore[assignment]
    for file in files:
        try:
            yield ImageFont.truetype(file, 16)
        except OSError:
            continue


def _missing(font: ImageFont.FreeTypeFont, text: str) -> set[str]:
    """The letters that the font would draw as its empty box."""
    plain = font.font_variant(layout_engine=ImageFont.Layout.BASIC)

    def shape(letter: str) -> tuple[object, ...]:
        return plain.getbbox(letter), plain.getlength(letter), bytes(plain.getmask(letter))

    box = shape(_NO_CHARACTER)
    return {letter for letter in set(text) if not letter.isascii() and shape(letter) == box}
