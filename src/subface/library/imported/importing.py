"""Taking names from other programs' metadata, at the end of a scan and in its transaction.

Each claim about a face is heard once, so that it cannot undo a later correction made here. A name
that the user gave here is replaced only by a correction of the region that `tag` wrote for it.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from subface.files.names import counted, name_key
from subface.library import corrections
from subface.library.boxes import as_shares
from subface.library.imported.believing import believe
from subface.library.imported.claims import UNSIGNED, Claim
from subface.library.imported.fitting import place
from subface.library.updating import update_names
from subface.library.xmp.regions import Region
from subface.storage.decisions import FaceDecision
from subface.storage.faces import FaceRow
from subface.storage.mentions import Says
from subface.storage.schema import Status
from subface.storage.store import Store

IMPORTING = "taking names from the photos' metadata"
_UNDO = "If that is wrong, undo it."
_SAYS = {"listed": Says.SOMEWHERE, "hidden": Says.HIDDEN, "stale": Says.ONCE}


class TaggedFile(NamedTuple):
    """`had_erasure` says that a face was erased from the file before its pixels changed."""

    id: int
    photo: int
    path: str
    claims: Sequence[Claim]
    had_erasure: bool


class _Heard(NamedTuple):
    """A claim that is `Placed`, with its face and what had been said about that face.

    `corrects` says that it replaces a name of subface's, and is later than the user's word here.
    """

    file: TaggedFile
    name: str
    kind: str
    face: FaceRow | None = None
    said: FaceDecision = FaceDecision()
    corrects: bool = False

    @property
    def users_person(self) -> int | None:
        return None if self.said.by_import else self.said.person


def import_names(store: Store, files: Sequence[TaggedFile]) -> list[str]:
    """Use the files' claims as far as they hold, and return a remark on each that does not."""
    if any(file.claims for file in files):
        update_names(store)  # whom a face resembles is evidence too
    editions, migrated = set(store.editions()), store.state().last_migrated
    heard = [one for file in files for one in _hear(store, file, editions, migrated)]
    remarks = _learn_aliases(store, heard)
    remarks += _take_denials(store, [one for one in heard if one.kind == "denial"])
    store.history.begin(IMPORTING)
    remarks += _follow_renaming(store, [one for one in heard if one.corrects])
    remarks += _take_tags(store, [one for one in heard if one.kind == "box"])
    mentions: dict[int, dict[int, Says]] = {file.id: {} for file in files}
    for one in (one for one in heard if one.kind in _SAYS):
        person = person_called(store, one.name)
        # A crop may have cut the person out. Only a photo of one is worth a suggestion.
        is_moot = one.kind == "stale" and not (
            len(one.file.claims) == len(store.faces.of_photo(one.file.photo)) == 1
        )
        # A name that the user has taken away does not return without a face.
        if not (person or is_moot or store.mentions.called(one.name)):
            person = _introduce(store, one.name)
        if person:
            mentions[one.file.id][person] = _SAYS[one.kind]
        if one.kind == "stale":
            remarks.append(
                f"{one.file.path}: the box for {one.name} does not fit the photo, which may have "
                "been cropped since it was tagged. The box was not used."
            )
    for file, people in mentions.items():
        store.mentions.put(file, people)
    return remarks


def person_called(store: Store, name: str) -> int | None:
    """The person who has this name, or who had it when another program first used it."""
    if spelling := store.people.spelling(name):
        return store.people[spelling].person
    return next(filter(None, store.mentions.called(name)), None)


def mark(name: str) -> int:
    """A checksum that is too short to give the name away."""
    return zlib.crc32(name.encode()) & 0xFFFF


def _hear(store: Store, file: TaggedFile, editions: set[str], migrated: int) -> Iterable[_Heard]:
    """The claims that are news, and not about an erased face. Each face's is noted as heard."""
    if not file.claims:
        return
    photo, faces = store.files.photo(file.photo), store.faces.of_photo(file.photo)
    erased = store.faces.erased(photo.checksums)
    areas = [as_shares(box, photo.size) for box in (*erased, *(face.box for face in faces))]
    for (name, kind, _, source, replaced), at in place(file.claims, areas):
        person = person_called(store, name)
        if person is not None:
            store.mentions.call(name, person)
        # A name that nobody has may be that of the person who was erased from this file.
        may_be_erased = person is None and (file.had_erasure or (at is None and bool(erased)))
        if at is None:
            if kind != "denial" and not may_be_erased:
                yield _Heard(file, name, kind)
            continue
        face = faces[at - len(erased)] if at >= len(erased) else None
        if face is None or None in store.faces.at(photo.checksums, face.box):
            continue
        is_unsigned = source == UNSIGNED and kind == "box"
        if is_unsigned and face.crop <= migrated and (whose := person or face.person):
            # This gallery wrote it, perhaps as a guess or before the person was renamed.
            store.mentions.call(name, whose)
            continue
        said = store.decisions.of([face.id])[face.id]
        heard = mark(f"not {name}" if kind == "denial" else name)
        if said.imported != heard:
            store.apply({face.id: said._replace(imported=heard, doubted=None)}, undoable=False)
            corrects = replaced is not None and _is_unchanged(store, said, replaced, editions)
            if corrects or not may_be_erased:
                yield _Heard(file, name, kind, face, said, corrects)


def _is_unchanged(store: Store, said: FaceDecision, written: Region, editions: set[str]) -> bool:
    """Whether the user has given a face no name here since this region was written for it."""
    if said.by_import or not said.person:
        return True
    if written.edition in editions:
        return store.mentions.now(written.person) == said.person
    return person_called(store, written.name) == said.person


def _introduce(store: Store, name: str) -> int:
    """Make a person who has no face yet."""
    person = store.people.id_for(name)
    store.apply({}, {person: name})
    store.mentions.call(name, person)
    return person


def _learn_aliases(store: Store, heard: Sequence[_Heard]) -> list[str]:
    """A new name on most of the faces that the user gave to one person is theirs, elsewhere.

    Otherwise that person's other faces would be split off under it. If the faces were only guessed
    to be theirs, the new name may be a relative's, so the user is asked.
    """
    tags, remarks = defaultdict(list), []
    for one in heard:
        if one.kind == "box" and not one.corrects:
            tags[name_key(one.name)].append(one)
    for same in tags.values():
        if person_called(store, name := same[0].name) is not None:
            continue
        guessed = Counter(one.face.person for one in same if one.face and not one.said.person)
        if named := Counter(one.users_person for one in same if one.users_person):
            ((person, count),) = named.most_common(1)
            if 2 * count > len(store.decisions.naming(person)):
                store.mentions.call(name, person)
                remarks.append(
                    f"Another program calls {store.people.name(person)} {name}, on "
                    f"{counted(count, 'face')}. Your name stays; rename the person to change it."
                )
                continue
        remarks += [
            f"Another program gives the new name {name} to {counted(count, 'face')} that looked "
            f"like {store.people.name(guess)}. If the two are one person, merge them."
            for guess, count in guessed.items()
            if guess and 2 * count > max(len(same), 2)
        ]
    return remarks


def _follow_renaming(store: Store, corrected: Sequence[_Heard]) -> list[str]:
    """Rename a person if all photos that are confirmed as theirs now have one new name.

    Moving the faces would leave behind the person's videos, visits and rejections.
    """
    faces, remarks = defaultdict(set), []
    for one in corrected:
        if one.face is not None and one.users_person:
            faces[one.users_person, one.name].add(one.face.id)
    for (person, name), renamed in faces.items():
        own = (face for face in store.faces.of_person(person) if face.time is None)
        confirmed = (face.id for face in own if face.status == Status.CONFIRMED)
        # Someone who was enrolled from other photos may have only strangers' faces here.
        is_most = 2 * len(renamed) > len(store.decisions.naming(person))
        if (
            is_most
            and renamed.issuperset(confirmed)
            and person_called(store, name) in (None, person)
        ):
            remarks.append(
                f"Another program has renamed {store.people.name(person)} to {name} in all of "
                f"their photos, and the gallery has followed. {_UNDO}"
            )
            store.apply({}, {person: name})
    return remarks


def _take_tags(store: Store, heard: Sequence[_Heard]) -> list[str]:
    tags: dict[FaceRow, int] = {}
    disputed, paths, corrected, remarks = {}, {}, set(), []
    for one in heard:
        known = person_called(store, one.name)
        overrules = one.corrects and one.users_person
        if one.face is None or one.said.ignored or (known in one.said.rejected and not overrules):
            continue
        person = known or _introduce(store, one.name)
        if one.users_person == person:
            continue
        if overrules or not one.users_person:
            tags[one.face], paths[one.face] = person, one.file.path
            # A name that replaces an earlier one is the user's correction, made in that program.
            if one.corrects or one.said.by_import:
                corrected.add(one.face)
            if overrules:
                remarks.append(
                    f"{one.file.path}: another program has corrected "
                    f"{store.people.name(one.users_person)} to {one.name}, and the gallery has "
                    f"followed. {_UNDO}"
                )
        else:
            disputed[one.face.id] = person
            remarks.append(_kept(store, one, f"gives the name {one.name} to"))
    for face, person in believe(store, tags, corrected).items():
        disputed[face.id] = person
        path = paths.get(face) or store.files.paths([face.photo])[face.photo][0]
        remarks.append(
            f"{path}: the face tagged {store.people.name(person)} is unlike that person's other "
            "faces, or is like somebody else's. The tag was not used."
        )
    said = store.decisions.of(disputed)
    store.apply({face: said[face]._replace(doubted=person) for face, person in disputed.items()})
    return remarks


def _take_denials(store: Store, denials: Sequence[_Heard]) -> list[str]:
    wrong, remarks = [], []
    for one in denials:
        if (
            one.face is not None
            and one.face.person
            and one.face.person == person_called(store, one.name)
        ):
            if one.users_person:
                remarks.append(_kept(store, one, "has taken the name from"))
            else:
                wrong.append(one.face)
    if wrong:
        corrections.reject(store, wrong, None)
    return remarks


def _kept(store: Store, one: _Heard, does: str) -> str:
    name = store.people.name(one.users_person)
    return (
        f"{one.file.path}: another program {does} the face that you named {name}. "
        "Your name stays. Reject in this photo whichever name is wrong."
    )
