"""From what a caller gives `enroll` to a batch, and faces that are enrolled with no checks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from subface.errors import InputError, PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Enrollment, Person
from subface.files.labels import Labelling, labelled_photos
from subface.files.names import clean_name
from subface.files.photos import is_one_photo, source_path
from subface.people.enrollment.batch import Batch, Order
from subface.people.enrollment.doubts import Label
from subface.people.identification import Photos, is_single, list_photos
from subface.people.lookup import PersonLike, look_up, name_for
from subface.storage.records import FaceRecord
from subface.storage.store import Store
from subface.video.frames import VIDEO_SUFFIXES, is_video


def enroll_person(store: Store, who: PersonLike, photos: Photos, order: Order) -> list[Enrollment]:
    """One person's photos and videos, with the options of an empty `order`."""
    if isinstance(who, Person):
        with store.reading():
            label, order = Label(look_up(store, who).name), replace(order, person=who)
    else:
        label = Label(clean_name(who))
    given: list[Any] = [photos] if is_one_photo(photos) else list(photos)  # type: ignore[arg-type]
    listed = list_photos(given, also=_also_enrolled(order))
    results = Batch(store, replace(order, labels=[label] * len(listed), photos=listed)).run()
    if is_single(photos) and results[0].status == "error":
        raise PhotoError(results[0].message)
    named = {source_path(one) for one in given}
    return [one if one.source in named else _found_in_folder(one) for one in results]


def enroll_labelled(
    store: Store, origin: Path, labelling: Labelling, order: Order
) -> list[Enrollment]:
    """The photos of a folder or a CSV list, with the options of an empty `order`."""
    unnamed: list[Enrollment] = []

    def skip(path: Path, reason: str) -> None:
        unnamed.append(Enrollment(str(path), None, "no_name", message=reason))

    labelling = replace(labelling, also=_also_enrolled(order))
    found = labelled_photos(origin, labelling, unlabelled=skip)
    is_list = not origin.is_dir()
    with store.reading():
        # A file that is called after an enrolled person is theirs, number and all.
        labels = [
            Label(one.detail)
            if one.detail in store.people and not is_list
            else Label(one.name, one.detail, one.is_code)
            for one in found
        ]
    paths = [one.path for one in found]
    order = replace(order, labels=labels, photos=paths, origin=str(origin), is_list=is_list)
    results = Batch(store, order).run()
    return [one if is_list else _found_in_folder(one) for one in results] + unnamed


def enroll_faces(
    store: Store, who: PersonLike, faces: Sequence[Face], templates: Templates
) -> list[int | None]:
    """See `Gallery.enroll_faces`."""
    if not np.array_equal(templates, templates.astype(store.recognizer.method.dtype)):
        raise InputError("These vectors were changed after embed. Store them as they came.")
    records = [FaceRecord.of("", *pair) for pair in zip(faces, templates, strict=True)]
    with store.writing():
        name = name_for(store, who)
        store.history.begin(f"enrolling {name}")
        return store.enroll([replace(record, name=name) for record in records])


def _found_in_folder(result: Enrollment) -> Enrollment:
    """Folders of photos hold films of all kinds, so one that is of no use is only skipped."""
    if result.status != "error" or not is_video(result.source or ""):
        return result
    message = (result.message or "").removeprefix(f"{result.source}: ")
    return replace(result, status="no_face", message=message)


def _also_enrolled(order: Order) -> frozenset[str]:
    """The extensions of what is enrolled from a folder beside its photos."""
    return frozenset() if order.search.cropped else VIDEO_SUFFIXES
