"""Many small pictures with captions on one page."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image, ImageDraw, ImageOps
from PIL.PngImagePlugin import PngInfo

from subface.drawing.lettering import fitted
from subface.files.outputs import OUTPUT_MARK
from subface.files.photos import PhotoLike, acquire_colour

_INK, _FAINT, _NEUTRAL = "#111827", "#4b5563", "#374151"
_MARGIN, _GAP, _HEADING, _CAPTION, _DETAIL = 24, 8, 40, 22, 18


@dataclass(frozen=True)
class Tile:
    """A picture, a caption on a band of `colour`, and small print below."""

    picture: PhotoLike
    caption: str = ""
    detail: str = ""
    colour: str = _NEUTRAL


@dataclass(frozen=True)
class Section:
    """A heading and its tiles."""

    heading: str
    tiles: Sequence[Tile]


def contact_sheet(
    sections: Sequence[Section],
    *,
    footer: str = "",
    columns: int = 10,
    tile_size: tuple[int, int] = (92, 112),
) -> bytes:
    """The sections one below another, as a PNG. `tile_size` is (width, height)."""
    step = tile_size[0] + _GAP
    width = columns * step - _GAP
    pitches = [_pitch(section, tile_size[1]) for section in sections]
    heights = [
        _HEADING + -(-len(section.tiles) // columns) * pitch
        for section, pitch in zip(sections, pitches, strict=True)
    ]
    sheet = Image.new("RGB", (width + 2 * _MARGIN, sum(heights) + 2 * _MARGIN), "white")
    draw = ImageDraw.Draw(sheet)

    def write(
        text: str, at: tuple[float, float], size: int, room: int, ink: str, anchor: str
    ) -> None:
        text, font = fitted(text, size, room)
        draw.text(at, text, ink, font, anchor=anchor)

    top = _MARGIN // 2
    for section, pitch, height in zip(sections, pitches, heights, strict=True):
        write(section.heading, (_MARGIN, top + _HEADING / 2), 18, width, _INK, "lm")
        for index, tile in enumerate(section.tiles):
            x, y = _MARGIN + index % columns * step, top + _HEADING + index // columns * pitch
            sheet.paste(
                ImageOps.pad(acquire_colour(tile.picture), tile_size, color="white"), (x, y)
            )
            y += tile_size[1]
            middle, room = x + tile_size[0] / 2, tile_size[0] - 4
            if tile.caption:
                draw.rectangle((x, y, x + tile_size[0] - 1, y + _CAPTION - 1), fill=tile.colour)
                write(tile.caption, (middle, y + _CAPTION / 2), 14, room, "white", "mm")
                y += _CAPTION
            write(tile.detail, (middle, y + _DETAIL / 2 + 1), 12, room, _FAINT, "mm")
        top += height
    write(footer, (_MARGIN, top + _MARGIN / 2), 12, width, _FAINT, "lm")
    file, texts = io.BytesIO(), PngInfo()
    texts.add_text("comment", OUTPUT_MARK)
    sheet.save(file, "PNG", pnginfo=texts)
    return file.getvalue()


def _pitch(section: Section, picture_height: int) -> int:
    """The height of one row of tiles."""
    caption = _CAPTION * any(tile.caption for tile in section.tiles)
    return picture_height + caption + _DETAIL * any(tile.detail for tile in section.tiles) + _GAP
