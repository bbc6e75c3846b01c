"""People's names: one spelling for each, and safe forms for terminals, sheets and paths."""

import re
import unicodedata

from subface.errors import InputError

MAX_NAME_LENGTH = 200

# Control codes, line breaks, direction overrides, and bytes of a path that were not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def clean_name(name: str) -> str:
    """The name as stored: composed Unicode with single spaces. Raises `InputError`."""
    if not isinstance(name, str):
        raise InputError(f"A name is text, not {type(name).__name__}.")
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise InputError(
            f"A name has from 1 to {MAX_NAME_LENGTH} characters; {name[:20]!r} has {len(name)}."
        )
    if re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", name):
        raise InputError(
            f"The name {name!r} holds a control character or is not valid Unicode. Retype it."
        )
    return name


def printable(text: str) -> str:
    """The text with everything that a terminal would obey, or choke on, spelled as an escape."""
    return _UNPRINTABLE.sub(lambda found: ascii(found.group())[1:-1], text)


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
