"""The errors that subface raises on purpose. Each message gives the cause and the remedy.

A message names a setting as Python does, between backticks: `min_face`, or `face=largest`. The
command line and the server `respell` those in their own way.
"""

import re
from collections.abc import Callable

_SETTING = re.compile(r"`([a-z_]+)(?:=([^`\s]+))?`")
# In characters: above the paths that people have, and above our own longest message.
_LONGEST_WORD, _LONGEST_MESSAGE = 260, 1200


def respell(message: str, spelling: Callable[[str, str | None], str]) -> str:
    """The message with each setting written as `spelling(name, value)`; the value may be None."""
    return _SETTING.sub(lambda found: spelling(found[1], found[2]), message)


def abridged(message: str) -> str:
    """A message quotes its input, which may be a whole file where a path or a name belongs."""
    words = [_shortened(word, _LONGEST_WORD) for word in message.split(" ")]
    return _shortened(" ".join(words), _LONGEST_MESSAGE)


def _shortened(text: str, limit: int) -> str:
    """Too long a text keeps its start, and its end with a file's name or the remedy."""
    return text if len(text) <= limit else f"{text[:60]}...{text[-(limit // 4) :]}"


class SubfaceError(Exception):
    """Base of every error that a caller can put right."""

    def __init__(self, message: object = "") -> None:
        super().__init__(abridged(str(message)))

    def __reduce__(self) -> tuple[object, ...]:
        """It can come back from another process, whatever arguments its class takes."""
        return _restored, (type(self), self.args), vars(self)


def _restored(kind: type[SubfaceError], args: tuple[object, ...]) -> SubfaceError:
    return kind.__new__(kind, *args)


class InputError(SubfaceError, ValueError):
    """An argument, a setting or an array that cannot be used."""


class PhotoError(SubfaceError):
    """A photo or video that cannot be read."""


class SoundOnlyError(PhotoError):
    """A recording with a video's extension, such as a voice message in an MP4."""


class NoFaceError(SubfaceError):
    """A photo in which a face was needed and none was found."""


class GalleryError(SubfaceError):
    """A gallery that cannot be opened or changed as asked."""


class NotEnrolledError(GalleryError):
    """The gallery has no person of this name, or no face with this id."""


class NotIndexedError(GalleryError):
    """The gallery has no photo index, or its index has no group, face or photo with this id."""


class NameTakenError(GalleryError):
    """Someone else in the gallery has this name."""


class PersonChangedError(GalleryError):
    """A change was asked for a `Person` who has changed since the caller looked."""


class UndoError(GalleryError):
    """There is no change to undo, or the last one is not the one that the caller meant."""


class ReadOnlyError(GalleryError):
    """A change to a gallery that may only be read."""


class NotEnoughDataError(InputError):
    """A method needs more people or photos than it was given."""


class DataFileError(SubfaceError):
    """A model, an estimator or a data set that cannot be read."""


class MissingExtraError(SubfaceError, ImportError):
    """A feature needs a package that subface installs only on request."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. "
            f'In the subface folder, run: pip install ".[{extra}]"'
        )


class MissingDecoderError(MissingExtraError, PhotoError):
    """A photo in a format that needs an extra. Like any unreadable photo, it stops no batch."""
