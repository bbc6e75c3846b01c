"""From what a caller gives `enroll` to a batch, and faces that are enrolled with no checks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from subface.errors import InputError, PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Enrollment, Person
from subface.files.labels import Labelling, labelled_photos
from subface.files.names import clean_name
from subface.people.enrollment.batch import Batch, Order
from subface.people.enrollment.doubts import Label
from subface.people.identification import Photos, is_single, list_photos
from subface.people.lookup import PersonLike, look_up, name_for
from subface.storage.records import FaceRecord
from subface.storage.store import Store
from subface.video.frames import VIDEO_SUFFIXES


def enroll_person(store: Store, who: PersonLike, photos: Photos, order: Order) -> list[Enrollment]:
    """One person's photos and videos, with the options of an empty `order`."""
    if isinstance(who, Person):
        with store.reading():
            label, order = Label(look_up(store, who).name), replace(order, person=who)
    else:
        label = Label(clean_name(who))
    listed = list_photos(photos, also=_also_enrolled(order))
    results = Batch(store, replace(order, labels=[label] * len(listed), photos=listed)).run()
    if is_single(photos) and results[0].status == "error":
        raise PhotoError(results[0].message)
    return results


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
    return Batch(store, order).run() + unnamed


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


def _also_enrolled(order: Order) -> frozenset[str]:
    """The extensions of what is enrolled from a folder beside its photos."""
    return frozenset() if order.search.cropped else VIDEO_SUFFIXES
