"""Identifying a video file, and writing its annotated copy."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from subface.errors import PhotoError
from subface.faces.geometry import Box
from subface.faces.results import Identification
from subface.files.outputs import OutputFolder
from subface.people.appearances import Appearance, Follower, Judge
from subface.people.query import Query
from subface.storage.store import Store
from subface.video.file import VideoFile
from subface.video.frames import Frame, Gap
from subface.video.portraits import best_face
from subface.video.recording import Recording


def identify_video(
    store: Store, query: Query, path: str, annotate: OutputFolder | None
) -> list[Identification]:
    """A file's appearances in order, then an "error" if it is not whole; or one "no_face"."""
    follower = Follower(Judge(store, query.decision), query.search, path)
    # Both go by the number of a track's unbroken part, which joining leaves as it is.
    found: dict[int, Appearance] = {}
    boxes: list[list[tuple[int, Box]]] = []
    failure = []

    def take_in(frame: Frame | Gap) -> None:
        for track, appearance in follower.advance(frame):
            if appearance.end is not None and (not query.only or appearance.name in query.only):
                found.update(dict.fromkeys(track.parts, appearance))
                if query.on_unknown is not None and appearance.name is None:
                    query.on_unknown(appearance, best_face(track))

    try:
        if query.search.cropped or query.search.face is not None:
            raise PhotoError(f"{path}: `cropped` and `face` are for photos. Leave them out.")
        with VideoFile.open(path) as video:
            for frame in video:
                take_in(frame)
                if annotate is not None and isinstance(frame, Frame):
                    boxes.append([(track.parts[-1], track.box) for track in follower.in_view])
                if query.progress is not None and video.duration and isinstance(frame, Frame):
                    query.progress(int(frame.time), math.ceil(video.duration))
    except PhotoError as error:
        failure = [Identification(path, "error", error=str(error))]
    take_in(Gap())
    if not query.only <= {appearance.name for appearance in found.values()}:
        found.clear()
    if annotate is not None and boxes and (found or not query.only):
        _write_annotated(path, annotate, boxes, found)
    appearances = [one for part, one in sorted(found.items()) if part == one.track]
    results = [*appearances, *failure]
    return results if results or query.only else [Identification(path, "no_face")]


def _write_annotated(
    path: str,
    folder: OutputFolder,
    boxes: list[list[tuple[int, Box]]],
    found: dict[int, Appearance],
) -> None:
    """Read the file again, so that each face bears its final name from its first frame."""
    with (
        VideoFile.open(path) as video,
        Recording(folder.reserve(Path(path), suffix=".mp4"), video) as recording,
        suppress(PhotoError),  # the first reading reported it
    ):
        frames = (frame for frame in video if isinstance(frame, Frame))
        for frame, marks in zip(frames, boxes, strict=False):
            recording.add(frame, [replace(found[n], box=box) for n, box in marks if n in found])
