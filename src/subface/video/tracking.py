"""Following faces from frame to frame, so that a track shows one person and no other.

While a face looks the same it is kept in sight by its pixels. The recogniser looks at it five times
a second and whenever it changes, and the detector runs a few times a second. Place alone cannot
tell who is who after a cut or a crossing, so a changed face's template must agree with the track's.
"""

from dataclasses import replace
from itertools import count

import cv2
import numpy as np

from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.parallel import block_threads
from subface.recognizer import Recognizer
from subface.video.frames import Frame, Gap
from subface.video.sighting import Sighting, patch_at
from subface.video.track import Track

# In seconds: between searches for upright faces, so that whoever passes in half a second is seen,
# and between those for tilted ones, which are rare and can cost twice as much.
_SEARCH_EVERY, _TILTED_EVERY = 0.25, 1.0
# A patch that is sought has many places to match, so it must match better than `SAME_PATCH`.
_UNCHANGED = 0.93
# A scene is still if no block of this many pixels a side, a third of the smallest face, has changed
# by this many grey levels, several times a camera's noise. It is then searched once a second.
_BLOCK, _STILL = 8, 10


class Tracker:
    """The `tracks` in a video's latest frame. Each ends as soon as its face is lost."""

    def __init__(self, recognizer: Recognizer, search: FaceSearch) -> None:
        self.tracks: list[Track] = []
        self._recognizer, self._wanted = recognizer, search
        self._finder = Recognizer(recognizer.method.finder)
        self._numbers = count(1)
        self._searched = self._searched_tilted = -np.inf
        self._scene: cv2.typing.MatLike = np.empty((0, 0), np.uint8)

    def advance(self, frame: Frame | Gap) -> list[Track]:
        """Take in the next frame, and return the tracks that have ended."""
        before = self.tracks
        if isinstance(frame, Gap):
            self.tracks = []
            self._searched = self._searched_tilted = -np.inf
            return before
        photo = Photo(frame.pixels)
        with block_threads():
            self.tracks = self._followed(frame, photo)
            ended = [track for track in before if track not in self.tracks]
            if ended or frame.time - self._searched >= _SEARCH_EVERY:
                self._search(frame, photo, even_if_still=bool(ended))
        return ended

    def _followed(self, frame: Frame, photo: Photo) -> list[Track]:
        moves = {track: move for track in self.tracks if (move := self._move(track, frame, photo))}
        kept: list[Track] = []
        # Where two tracks meet on one face, it belongs to the one for which it changed less.
        for track, (_, pose, found) in sorted(moves.items(), key=lambda item: -item[1][0]):
            taken = any(other.pose.covers(pose) for other in kept)
            if not taken and (found is None or track.continues(found, frame.time)):
                track.extend(frame, pose, found)
                kept.append(track)
        return [track for track in self.tracks if track in kept]

    def _move(
        self, track: Track, frame: Frame, photo: Photo
    ) -> tuple[float, Pose, Sighting | None] | None:
        """How alike the face still is, where it has gone, and the sighting if one was needed."""
        pose, likeness = track.latest.sought(photo.grey, track.expected)
        track.continuity = likeness
        unchanged = likeness >= _UNCHANGED
        if unchanged and not track.is_due(frame.time):
            return likeness, pose, None
        face = self._finder.method.follow(photo, pose if unchanged else track.expected)
        found = self._sighting(face, photo)
        return None if found is None else (found.likeness(track.latest), found.pose, found)

    def _search(self, frame: Frame, photo: Photo, *, even_if_still: bool) -> None:
        """Start a track for each face that has none."""
        self._searched, search = frame.time, replace(self._wanted, thoroughness="upright")
        size = [max(1, side // _BLOCK) for side in photo.size]
        scene = cv2.resize(photo.grey, size, interpolation=cv2.INTER_AREA)
        if frame.time - self._searched_tilted >= _TILTED_EVERY:
            self._searched_tilted, search = frame.time, replace(search, thoroughness="tilted")
        elif not even_if_still and self._is_still(scene):
            return
        self._scene = scene
        followed = [track.pose for track in self.tracks]
        for face in self._finder.find(photo, search):
            found = self._sighting(face, photo)
            if found and not any(pose.covers(found.pose) for pose in followed):
                self.tracks.append(Track(next(self._numbers), found, frame, self._recognizer))

    def _is_still(self, scene: cv2.typing.MatLike) -> bool:
        same_size = scene.shape == self._scene.shape
        return same_size and cv2.norm(scene, self._scene, cv2.NORM_INF) < _STILL

    def _sighting(self, face: Face | None, photo: Photo) -> Sighting | None:
        if face is None or face.pose is None or min(face.box[2:]) <= 0:
            return None
        return Sighting(self._finder, face, face.pose, patch_at(photo.grey, face.pose))
