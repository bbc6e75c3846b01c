"""A short video of one person, as a few photos of them."""

import hashlib
from pathlib import Path

from subface.errors import PhotoError
from subface.faces.results import Enrollment
from subface.faces.search import FaceSearch, prominent
from subface.files.photos import Photo
from subface.people.enrollment.examined import Examined
from subface.recognizer import Recognizer
from subface.storage.records import FaceRecord
from subface.video.file import VideoFile
from subface.video.frames import Frame, Gap
from subface.video.joining import Joiner
from subface.video.portraits import best_face, varied_faces
from subface.video.track import Track
from subface.video.tracking import Tracker

# In seconds. Ten are enough; a recording of over five minutes is of an event, not of one person.
_LONGEST_VIDEO = 300
# Someone who is in view for less than this share of the longest stay is passing by.
_PASSING = 0.5


def examine_video(
    recognizer: Recognizer, search: FaceSearch, name: str, path: str
) -> list[Examined]:
    """One item for each frame that was picked, or one that says why none was."""
    try:
        tracks, picture = _tracks(recognizer, search, path)
    except PhotoError as error:
        return [Examined(Enrollment(path, name, "error", message=str(error)))]
    subjects = _subjects(tracks, search, picture)
    if not subjects:
        message = "no face stays in view. Film the person from the front, in good light."
        message = search.nothing_found() if tracks else message
        return [Examined(Enrollment(path, name, "no_face", message=message))]
    if len(subjects) > 1:
        message = (
            f"it shows {len(subjects)} people, and none is clearly {name}. "
            "Trim it, or choose one with `face=largest`, `face=central` or `face=N`."
        )
        return [Examined(Enrollment(path, name, "several_faces", message=message))]
    with Path(path).open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").digest()
    faces = varied_faces(subjects[0])
    pairs = zip(faces, recognizer.embed(faces), strict=True)
    records = [FaceRecord.of(name, *pair, digest) for pair in pairs]
    return [Examined(Enrollment(path, name, "enrolled"), [one], one) for one in records]


def _tracks(recognizer: Recognizer, search: FaceSearch, path: str) -> tuple[list[Track], Photo]:
    """Everybody's tracks, and a frame to tell the picture's size."""
    if search.cropped:
        raise PhotoError(f"{path}: `cropped` is for photos. Leave it out.")
    joiner = Joiner(Tracker(recognizer, FaceSearch(min_face=search.min_face)), lambda _: None)
    tracks = []
    with VideoFile.open(path) as video:
        for frame in video:
            if isinstance(frame, Frame):
                picture = Photo(frame.pixels)
                if max(frame.time, video.duration or 0) > _LONGEST_VIDEO:
                    raise PhotoError(
                        f"{path}: it is longer than {_LONGEST_VIDEO // 60} minutes. "
                        "Cut out ten seconds or so that show the one person."
                    )
            tracks += joiner.advance(frame)
    tracks += joiner.advance(Gap())
    return [track for track in tracks if not joiner.is_fleeting(track)], picture


def _subjects(tracks: list[Track], search: FaceSearch, picture: Photo) -> list[list[Track]]:
    """The tracks of each person whom the video may be about."""
    people: list[list[Track]] = []
    for track in sorted(tracks, key=lambda track: -track.seen):
        sightings = [sample.sighting for sample in track.samples]
        for own in people:
            apart = all(one.time < track.start or track.time < one.start for one in own)
            if apart and own[0].margin(sightings) > 0:
                own.append(track)
                break
        else:
            people.append([track])
    stays = [sum(track.seen for track in own) for own in people]
    faces = {
        best_face(own[0]): own
        for own, stay in zip(people, stays, strict=True)
        if stay >= _PASSING * max(stays)
    }
    return [faces[face] for face in prominent(search.choose(list(faces), picture))]
