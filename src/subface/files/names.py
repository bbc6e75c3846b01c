"""People's names: one spelling for each, and safe forms for terminals, sheets and paths."""

import re
import unicodedata

from subface.errors import InputError

MAX_NAME_LENGTH = 200

# Control codes, line breaks, direction overrides, and bytes of a path that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# What pasting from the web or a chat leaves in a name: soft hyphens, spaces of no width, and marks
# of direction.
_STRAY = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]")
# These cannot be seen either, but Persian, Indic scripts and emoji need them, so they are stored.
_JOINERS = re.compile(
    "[\u034f\u061c\u115f\u1160\u180b-\u180f\u200c\u200d\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0000-\U000e01ef]"
)
# Keyboards and word processors each have their own apostrophe and hyphen.
_PLAIN_MARKS = str.maketrans(
    dict.fromkeys("`\xb4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032\uff07", "'")
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
)


def clean_name(name: str) -> str:
    """The name as stored: composed Unicode, single spaces, no stray marks. Raises `InputError`."""
    if not isinstance(name, str):
        raise InputError(f"A name is text, not {type(name).__name__}.")
    name = unicodedata.normalize("NFC", " ".join(_STRAY.sub("", name).split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"A name has from 1 to {MAX_NAME_LENGTH} characters; {name[:20]!r} has {len(name)}."
        )
    if re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise InputError(
            f"The name {name!r} holds a control character or is not valid Unicode. Retype it."
        )
    if not plain_name(name):
        raise InputError(f"The name {name!a} holds only invisible characters. Retype it.")
    return name


def plain_name(name: str) -> str:
    """The name without the differences that a reader cannot see, or takes for the font's."""
    if name.isascii():
        return name.replace("`", "'")
    name = _JOINERS.sub("", _STRAY.sub("", name)).translate(_PLAIN_MARKS)
    return " ".join(unicodedata.normalize("NFKC", name).split())


def name_key(name: str) -> str:
    """What all spellings of one name share: its `plain_name`, whatever the case."""
    return plain_name(name).casefold()


def printable(text: str) -> str:
    """The text with everything that a terminal would obey, or choke on, spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


def counted(number: int, one: str, several: str | None = None) -> str:
    """The number with its noun in the singular or the plural."""
    return f"{number:,} {one if number == 1 else several or one + 's'}"


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet will show rather than run as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_name(text: str) -> str:
    """The text as one path component that is legal on Linux, macOS and Windows."""
    text = re.sub(r'[<>:"/\\|?*]', "_", _UNPRINTABLE.sub("_", text))
    text = text.encode()[:200].decode(errors="ignore").strip(". ")
    reserved = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", text, re.IGNORECASE)
    return f"_{text}" if reserved or not text else text
