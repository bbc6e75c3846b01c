"""Learning whose photos are whose, from the names of folders and files or from a CSV list."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from subface.errors import InputError
from subface.files.columns import WORDS_FOR_ANYBODY
from subface.files.folders import PHOTO_SUFFIXES, photos_by_folder
from subface.files.names import clean_name
from subface.files.photo_list import LabelledPhoto, read_photo_list

# `Ada_2`, `Ada (2)`, `Ada copy` and `ada2`; but in `ada2_1` the first number is part of the name.
_COUNTER = re.compile(r"([ ._-]+\d+|\s*\(\d+\)|[ _-]+copy)+$|(?<=\D)\d+$", re.IGNORECASE)
# After one letter or a word for anybody, the number is what tells people apart.
_NUMBERED_PERSON = re.compile(
    rf"([a-z]|id|roll|emp|man|woman|{'|'.join(sorted(WORDS_FOR_ANYBODY))})"
    r"([ ._-]?\d+(?![a-z\d])| \(\d+\))",
    re.IGNORECASE | re.ASCII,
)
# Nobody counts photos as `STU001`, `emp1042`, `21CS7` or `EMP-07`, but offices count people so.
_CODE = re.compile(r".*[^\W\d_](0\d+|\d{3,})|.*\d.*[^\W\d_]\d+|[A-Z\d_-]*[A-Z](\d+|[ ._-]\d{2,})")
_CAMERA_NAME = re.compile(
    r"(img(_e)?|_?dsc[fn]?|_mg|pxl|dji|gopr|mvimg|image|photo|pic|picture|scan|screenshot|"
    r"whatsapp image|group)([ _-]*(wa)?\d.*)?|p\d{7}|"
    r"(vid|mvi|mov|g[hx])[ _-]?\d{4}.*|(video|clip|movie|whatsapp video)([ _-]*\d.*)?",
    re.IGNORECASE,
)
# What `cluster` calls the folders that wait for a name. It pads their numbers only from ten on.
_UNNAMED_GROUP = re.compile(r"group-\d+")


@dataclass(frozen=True)
class Labelling:
    """The keywords by which a caller settles a doubt about names, checked once.

    `numbers` is "keep" or "drop", for the numbers that end file names. `name_column` has the
    headers, or numbers from 1, of the columns of a list that make up the name. `also` has the
    extensions of files that count as photos in a folder, such as those of videos.
    """

    numbers: str | None = None
    name_column: tuple[str | int, ...] = ()
    also: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        if self.numbers not in (None, "keep", "drop"):
            raise InputError(f"`numbers` must be 'keep' or 'drop', not {self.numbers!r}.")


def labelled_photos(
    source: str | os.PathLike[str],
    labelling: Labelling | None = None,
    *,
    unlabelled: Callable[[Path, str], None] | None = None,
) -> list[LabelledPhoto]:
    """The photos of a folder or a CSV list with their people, sorted by name and then by path.

    A photo at any depth of a sub-folder belongs to the person after whom the sub-folder is named.
    A photo in the folder itself is named after its person: `Ada.jpg`, `Ada_2.jpg`, `ada.smiling`.
    A photo that yields no name goes to `unlabelled` with the reason, or else raises `InputError`.
    With a `labelling`, as for enrolment, a folder such as `group-07` yields none.
    """
    root = Path(source)
    if not os.path.exists(root):  # noqa: PTH110 - never raises
        raise InputError(f"{root}: no such file or folder. Check the path.")
    if root.is_dir():
        found = list(_from_folder(root, labelling, unlabelled))
    else:
        rows = read_photo_list(root, labelling.name_column if labelling else ())
        found = list({(row.name, row.path): row for row in rows}.values())
    return sorted(found, key=lambda photo: (photo.name, photo.path))


def _from_folder(
    root: Path, labelling: Labelling | None, unlabelled: Callable[[Path, str], None] | None
) -> Iterator[LabelledPhoto]:
    numbers = labelling.numbers if labelling else None
    also = labelling.also if labelling else frozenset()
    for folder, path in photos_by_folder(root, also):
        try:
            if folder is None:
                yield _from_file(path, numbers, also)
            elif labelling and numbers != "keep" and _UNNAMED_GROUP.fullmatch(folder):
                raise InputError(
                    f"{folder} is a group that has no name yet. Rename the folder after its "
                    "person, or use `numbers=keep` to enrol it as it is."
                )
            else:
                yield LabelledPhoto(clean_name(folder), path)
        except InputError as error:
            if unlabelled is None:
                raise InputError(f"{path}: {error}") from None
            unlabelled(path, str(error))


def _from_file(path: Path, numbers: str | None, also: frozenset[str]) -> LabelledPhoto:
    """The person is the file's name without its extension and, as a rule, its counters."""
    if path.suffix.lower() in PHOTO_SUFFIXES | also:
        stem = path.stem
    else:
        # Yale's `subject01.happy` ends at the dot, but `J. Smith` does not.
        stem = re.split(r"\.(?! )", path.name)[0]
        if stem != path.name:
            return LabelledPhoto(clean_name(stem), path)
    if numbers == "keep" and not _CAMERA_NAME.fullmatch(stem):
        return LabelledPhoto(clean_name(stem), path)
    whole = re.split(r"(?<=\d)\.(?=\D)", stem)[0]
    numbered = _NUMBERED_PERSON.match(whole)
    name = numbered.group() if numbered else _COUNTER.sub("", whole)
    if _CAMERA_NAME.fullmatch(stem) or not any(character.isalpha() for character in name):
        hint = ", or use `numbers=keep`" if not _CAMERA_NAME.fullmatch(stem) else ""
        raise InputError(
            f"its file name is not a person's. Put it in a folder named after the person{hint}."
        )
    dropped = whole[len(name) :]
    if numbers == "drop" or not any(character.isdecimal() for character in dropped):
        return LabelledPhoto(clean_name(name), path)
    return LabelledPhoto(clean_name(name), path, whole, is_code=bool(_CODE.fullmatch(whole)))
