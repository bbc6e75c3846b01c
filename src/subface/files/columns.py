"""Which columns of a CSV list hold a person's name, judged by their headers."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from subface.errors import InputError


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


WORDS_FOR_ANYBODY = _set(
    "person subject user student pupil child kid learner employee worker staff member guest "
    "visitor attendee participant candidate player patient resident customer"
)
_PHOTO = _set("path file filename filepath photo image picture source")
_PERSON = WORDS_FOR_ANYBODY | _set("label identity who")
_WHOLE = _set("name names fullname nom nombre nome naam")
_GIVEN = _set("first given christian forename firstname givenname vorname prenom voornaam")
_MIDDLE = _set("middle middlename")
_FAMILY = _set(
    "last family surname lastname familyname nachname familienname famille apellido apellidos "
    "cognome sobrenome achternaam"
)
_FILLERS = _set("s of the de full")
_NUMBER = _set("id no nr number code")
# Two rows of one name that differ under such a header may be two people.
_TELLING = _set("id roll email mail dob birth birthday born class initial initials")


@dataclass(frozen=True)
class NameColumns:
    """The columns that make up the name, in order, and those that may tell namesakes apart."""

    parts: tuple[int, ...]
    telling: tuple[int, ...] = ()


def heads_photos(header: str) -> bool:
    """Whether this cell is a header for paths, and not a path."""
    return "." not in header and bool(_words(header) & _PHOTO)


def chosen_columns(wanted: Sequence[str | int], header: Sequence[str], photo: int) -> NameColumns:
    """The columns that the caller gave, by header or by number from 1."""
    folded = [cell.casefold() for cell in header]
    parts = []
    for text in (str(column).strip().casefold() for column in wanted):
        number = int(text) - 1 if text.isdecimal() and len(text) < 10 else -1
        column = folded.index(text) if folded.count(text) == 1 else number
        if not 0 <= column < len(header) or column == photo:
            others = [i for i in range(len(header)) if i != photo]
            raise InputError(
                f"{text!r} is not one column of names. Give `name_column` the header or the "
                f"number of one of these: {_listed(header, others)}."
            )
        parts.append(column)
    return NameColumns(tuple(parts))


def name_columns(header: Sequence[str], photo: int, filled: Sequence[int]) -> NameColumns:
    """Of the `filled` columns beside that of the photos, those of the name, or `InputError`."""
    if not filled:
        raise InputError("there is no column of names. Head two columns 'path' and 'name'.")
    words = {column: _words(header[column]) - _FILLERS for column in filled}
    parts = _name_parts(words, header)
    if parts is None and len(filled) == 1:
        # Under a header such as "Class", each row may be another person.
        return NameColumns((filled[0],), (photo,) if header[filled[0]] else ())
    if parts is None:
        raise InputError(
            f"cannot tell which column has the names: {_listed(header, filled)}. Head two "
            "columns 'path' and 'name', or choose with `name_column`."
        )
    telling = (
        column
        for column, found in words.items()
        if column not in parts and (found & (_TELLING | _FAMILY) or _is_numbered_person(found))
    )
    return NameColumns(parts, tuple(telling))


def _name_parts(words: dict[int, frozenset[str]], header: Sequence[str]) -> tuple[int, ...] | None:
    def only(columns: list[int]) -> tuple[int, ...]:
        if len(columns) > 1:
            raise InputError(
                f"the columns {_listed(header, columns)} could each be meant. Head one column "
                "'name', or choose with `name_column`."
            )
        return tuple(columns)

    def headed(kind: frozenset[str], beside: frozenset[str] = frozenset()) -> list[int]:
        """The columns with a word of this kind, and with no word that points elsewhere."""
        return [i for i, found in words.items() if found & kind and found <= kind | beside]

    given, middle, family = (headed(kind, _WHOLE | _PERSON) for kind in (_GIVEN, _MIDDLE, _FAMILY))
    bare = headed(_WHOLE)
    full = [i for i in headed(_WHOLE, _PERSON) if "full" in header[i].lower()]
    if given and family and not (full or bare):
        return only(given) + only(middle) + only(family)
    # "Student name" comes before "Student", and that before "Student ID".
    whole = only(
        full or bare or headed(_WHOLE, _PERSON) or headed(_PERSON) or headed(_PERSON, _NUMBER)
    )
    if not whole:
        return None
    if (given and family) or full or words[whole[0]] & _NUMBER:
        return whole
    # Beside "Surname", "Name" is the given name; beside "First name" it is the family's.
    return only(given) + whole + only(family)


def _is_numbered_person(words: frozenset[str]) -> bool:
    return bool(words & _PERSON and words & _NUMBER)


def _words(header: str) -> frozenset[str]:
    """The words of "Student's name", "first_name", "FirstName" or "Prénom", in plain lower case."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", header)
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", spaced))
    return frozenset(re.findall(r"[^\W\d_]+", plain.casefold()))


def _listed(header: Sequence[str], columns: Sequence[int]) -> str:
    return ", ".join(f"{i + 1} {header[i]!r}" if header[i] else str(i + 1) for i in columns)
