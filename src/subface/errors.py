"""The errors that subface raises on purpose. Each message gives the cause and the remedy."""


class SubfaceError(Exception):
    """Base of every error that a caller can put right."""


class InputError(SubfaceError, ValueError):
    """An argument, a setting or an array that cannot be used."""


class PhotoError(SubfaceError):
    """A photo or video that cannot be read."""


class NoFaceError(SubfaceError):
    """A photo in which a face was needed and none was found."""


class GalleryError(SubfaceError):
    """A gallery that cannot be opened or changed as asked."""


class NotEnrolledError(GalleryError):
    """The gallery has no person of this name, or no face with this id."""


class NameTakenError(GalleryError):
    """Someone else in the gallery has this name."""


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
