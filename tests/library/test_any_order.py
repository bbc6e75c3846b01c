"""Any order of scans, edits, visits, corrections, undoing, erasure and kills, against a model.

Two galleries get the same calls. One is read after every step and the other only at the end, and
they must agree, so no read changes a later result. The model knows each face as a (person, shot).
"""

import itertools
import shutil
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from PIL import Image, ImageOps, PngImagePlugin
from stripes import toy_photo, toy_recognizer, who_is

import subface
from subface import Event, Gallery, Library, UndoError
from subface.files.photos import acquire
from subface.library import expiring, scanning
from subface.library.examining import new_faces
from subface.library.updating import catch_up
from subface.watching.log import LogEntry, store_visit

NAMES = ["Adelheid", "Bartholomew", "Cornelius", "Desdemona"]
PHOTOS = [[(person, shot)] for person in range(3) for shot in range(3)] + [[(0, 5), (1, 5)]]
picks, names = st.integers(0, 99), st.sampled_from(NAMES)


@dataclass(frozen=True)
class Said:
    name: str | None = None
    rejected: frozenset = frozenset()
    ignored: bool = False


def pick(items, number):
    return sorted(items)[number % len(items)]


@cache
def shown(jpeg):
    return who_is(acquire(jpeg).pixels)


def view(gallery):
    """Each indexed face by its (person, shot), with its state."""
    library, faces = Library(gallery), {}
    lists = [library.faces(person=person) for person in gallery.people()]
    lists += [library.faces(group=one.group) for one in library.groups()]
    ignored = library.faces(ignored=True)
    for face in itertools.chain(ignored, *lists):
        faces.setdefault(shown(library.thumbnail(face.id)), []).append((face, face in ignored))
    assert sum(map(len, faces.values())) == library.summary().faces
    return faces


def outcome(gallery):
    """All that a user can see, but for ids."""
    faces = view(gallery)
    groups = {
        frozenset(shot for shot, rows in faces.items() if rows[0][0].group == one.group)
        for one in Library(gallery).groups()
    }
    states = {s: [(f.name, f.confirmed, off) for f, off in rows] for s, rows in faces.items()}
    return gallery.people(), states, groups


class Household(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.folders = [self.root / "pictures", self.root / "pictures/trip", self.root / "drive"]
        for folder in (*self.folders, self.root / "attic"):
            folder.mkdir()
            (folder / "notes.txt").touch()
        self.models = ("first", "second")
        self.galleries = [self.opened(self.root / f"{name}.db") for name in ("read", "unread")]
        self.gallery, self.serial = self.galleries[0], itertools.count()
        self.files = {}  # each path's number in PHOTOS
        self.said, self.people, self.history = {}, set(), []
        self.erased, self.traces = set(), set()
        self.edited = set()  # faces whose new pixels no scan has seen
        self.pixels_only = set()  # faces that were away when their templates were made anew
        self.visits = set()
        self.is_scanned = False  # whether the index has seen the disk as it is

    def opened(self, path):
        gallery = Gallery.create(path, toy_recognizer(self.models[0]), exist_ok=True)
        gallery.store.database.execute("PRAGMA synchronous = OFF")
        return gallery

    def teardown(self):
        try:
            self.scan()
            assert outcome(self.galleries[0]) == outcome(self.galleries[1])
        finally:
            for gallery in self.galleries:
                gallery.close()
            shutil.rmtree(self.root)

    # What happens to the files.

    @initialize()
    def take_photos(self):
        for number, faces in enumerate(PHOTOS):
            toy_photo(*faces).save(path := self.new_path(number))
            self.files[path] = number
        self.scan()

    def new_path(self, where):
        self.is_scanned = False
        places = [folder for folder in self.folders if not (folder / ".DS_Store").exists()]
        return pick(places, where) / f"{next(self.serial)}.png"

    def present(self):
        return [path for path in self.files if path.exists()]

    @precondition(present)
    @rule(which=picks, where=picks, how=st.sampled_from(["move", "copy", "put away", "delete"]))
    def handle_a_file(self, which, where, how):
        old, new = pick(self.present(), which), self.new_path(where)
        if how == "put away":
            old.rename(self.root / "attic" / new.name)
            new = self.root / "attic" / new.name
            self.files[new] = self.files.pop(old)
        elif how == "delete":
            old.unlink()
            del self.files[old]
        else:
            self.files[shutil.copy(old, new)] = self.files[old]
            if how == "move":
                old.unlink()
                del self.files[old]

    @precondition(present)
    @rule(which=picks, where=picks | st.none(), how=st.sampled_from(["tag", "resize", "mirror"]))
    def edit(self, which, where, how):
        old = pick(self.present(), which)
        number = self.files[old]
        if list(self.files.values()).count(number) > 1:
            return  # an edited copy beside its original is a photo of its own
        new, self.is_scanned = old if where is None else self.new_path(where), False
        with Image.open(old) as photo:
            photo, tags = photo.copy(), PngImagePlugin.PngInfo()
        tags.add_text("Comment", str(next(self.serial)))
        if how == "resize":
            photo = photo.resize(np.array(photo.size) // photo.height * (photo.height + 32), 0)
        elif how == "mirror" and photo.width > photo.height:
            photo = ImageOps.mirror(photo)
        if how != "tag":
            if (self.erased | self.pixels_only).intersection(PHOTOS[number]):
                return  # with no template to go by, a changed photo is a new photo
            self.edited.update(PHOTOS[number])
        old.unlink()
        photo.save(new, pnginfo=tags)
        self.files[new] = self.files.pop(old)

    @precondition(lambda self: self.is_scanned)
    @rule()
    def unplug_or_plug_in(self):
        drive, away, self.is_scanned = self.folders[2], self.root / "unplugged", False
        if away.exists():
            shutil.rmtree(drive)
            away.rename(drive)
        else:
            drive.rename(away)
            drive.mkdir()
            (drive / ".DS_Store").touch()

    # What a camera does.

    @precondition(lambda self: len(self.visits) < 12)
    @rule(person=st.integers(0, 3))
    def log_a_visit(self, person):
        shot, number = (person, 10 + len(self.visits)), next(self.serial)
        event = Event(None, "unknown", start=number, time=datetime.now(UTC), label="door")
        for gallery in self.galleries:
            catch_up(store := gallery.store, groups=False)
            entry, faces = LogEntry(event, (64, 64)), gallery.recognizer.detect(toy_photo(shot))
            for _ in ("arrival", "departure"):
                (entry.face,) = new_faces(faces, entry.digest, gallery.recognizer)
                with store.writing():
                    entry.photo = store_visit(store, entry, false_alarms=0.01)
        self.visits.add(shot)

    @precondition(lambda self: self.visits)
    @rule()
    def let_unknown_visitors_expire(self):
        faces, library = self.faces(), Library(self.gallery)
        shots = {shot for shot in self.visits & faces.keys() if faces[shot].name is None}
        self.traces |= {library.thumbnail(faces[shot].id) for shot in shots}
        self.traces |= {self.template(shot) for shot in shots}
        # A visit that has lost its name gets a second month.
        for days in (31, 62):
            clock = SimpleNamespace(time=lambda days=days: time.time() + days * 86_400)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(expiring, "time", clock)
                for gallery in self.galleries:
                    catch_up(gallery.store, groups=False)
        self.erased |= shots
        for said in (self.said, *(said for said, _ in self.history)):
            for shot in shots:
                said.pop(shot, None)

    # What the user does.

    @rule()
    def scan(self):
        for gallery in self.galleries:
            assert not subface.scan(gallery, self.folders[::2], jobs=1).errors
        self.is_scanned = True
        self.edited -= self.on_the_disk()
        self.pixels_only -= self.on_the_disk()

    def on_the_disk(self):
        paths = [path for path in self.present() if path.parent in self.folders]
        return {shot for path in paths for shot in PHOTOS[self.files[path]]}

    @rule(after=st.integers(1, 4))
    def interrupt_a_scan_and_finish_it(self, after):
        def interrupt(done, _):
            if done == after:
                raise KeyboardInterrupt

        for gallery in self.galleries:
            with suppress(KeyboardInterrupt):
                subface.scan(gallery, self.folders[::2], jobs=1, progress=interrupt)
        view(self.gallery)
        self.scan()

    def change(self, act, said=(), people=None):
        """Do something in both galleries, and then in the model."""
        last = self.gallery.last_change()
        for gallery in self.galleries:
            act(gallery)
        before = dict(self.said), set(self.people)
        self.said.update(said)
        self.people = self.people if people is None else people
        self.forget_rejections_of_nobody()
        if self.gallery.last_change() != last:
            self.history.append(before)
        else:
            assert self.people == before[1]
            assert all(self.of(shot) == before[0].get(shot, Said()) for shot in self.said)

    def forget_rejections_of_nobody(self):
        self.said = {s: replace(d, rejected=d.rejected & self.people) for s, d in self.said.items()}

    def of(self, shot):
        return self.said.get(shot, Said())

    def naming(self, shots, name, *, leavers_go=True):
        """The arguments of `change` for giving faces a name."""
        said = {shot: Said(name, self.of(shot).rejected - {name}) for shot in shots}
        left = {one.name for one in (self.said | said).values()}
        leavers = {self.of(shot).name for shot in shots} - left if leavers_go else set()
        return said, (self.people | {name}) - leavers

    def faces(self):
        return {shot: rows[0][0] for shot, rows in view(self.gallery).items()}

    @rule(which=picks, name=names)
    def name_a_group(self, which, name):
        groups = {}
        for shot, face in self.faces().items():
            if face.group is not None:
                groups.setdefault(face.group, []).append(shot)
        if groups:
            shots = groups[pick(groups, which)]
            shots = [shot for shot in shots if name not in self.of(shot).rejected] or shots

            def act(gallery):
                library = Library(gallery)
                library.name(view(gallery)[shots[0]][0][0].group, name)

            self.change(act, *self.naming(shots, name))

    @rule(which=picks, name=names, how=st.sampled_from(["assign", "reject", "ignore", "restore"]))
    def correct_a_face(self, which, name, how):
        if not (faces := self.faces()):
            return
        shot = pick(faces, which)
        said, ids = self.of(shot), [faces[shot].id]
        if how == "assign":
            self.change(lambda one: Library(one).assign(ids, name), *self.naming([shot], name))
        elif how == "reject" and (name := faces[shot].name):
            after = Said(None, said.rejected | {name})
            self.change(lambda one: Library(one).reject(ids), {shot: after})
        elif how == "ignore":
            self.change(
                lambda one: Library(one).ignore(ids), {shot: Said(None, said.rejected, True)}
            )
        elif how == "restore":
            self.change(lambda one: Library(one).restore(ids), {shot: replace(said, ignored=False)})

    @precondition(lambda self: self.is_scanned)
    @rule(which=picks, name=names)
    def enrol(self, which, name):
        faces = self.faces()
        enrolled = {face.id for one in self.gallery.people() for face in self.gallery.faces(one)}
        paths = [
            path
            for path in self.present()
            if path.parent in self.folders and len(shots := PHOTOS[self.files[path]]) == 1
            if shots[0] in faces and faces[shots[0]].id not in enrolled
        ]
        if paths:
            path = pick(paths, which)
            said = self.naming(PHOTOS[self.files[path]], name, leavers_go=False)
            self.change(lambda gallery: gallery.enroll(name, path), *said)

    @precondition(lambda self: self.people)
    @rule(which=picks, other=names)
    def rename_or_merge(self, which, other):
        if (name := pick(self.people, which)) == other:
            return
        said = {}
        for shot, one in self.said.items():
            new = other if one.name == name else one.name
            rejected = {other if no == name else no for no in one.rejected} - {new}
            said[shot] = Said(new, frozenset(rejected), one.ignored)
        act = Gallery.merge if other in self.people else Gallery.rename
        self.change(lambda one: act(one, name, other), said, self.people - {name} | {other})

    @precondition(lambda self: self.people)
    @rule(which=picks)
    def unname(self, which):
        name = pick(self.people, which)
        said = {s: replace(one, name=None) for s, one in self.said.items() if one.name == name}
        self.change(lambda gallery: gallery.unname(name), said, self.people - {name})

    @rule()
    def undo(self):
        for gallery in self.galleries:
            if self.history:
                subface.undo(gallery)
            else:
                with pytest.raises(UndoError):
                    subface.undo(gallery)
        if self.history:
            self.said, self.people = self.history.pop()

    @precondition(lambda self: self.people and not self.edited)
    @rule(which=picks)
    def remove(self, which):
        name, faces, library = pick(self.people, which), self.faces(), Library(self.gallery)
        shots = {shot for shot, face in faces.items() if face.name == name}
        shots |= {shot for shot, one in self.said.items() if one.name == name}
        traces = {library.thumbnail(faces[shot].id) for shot in shots & faces.keys()}
        traces |= {self.gallery.crop(face.id) for face in self.gallery.faces(name)}
        assert all(trace in self.gallery.path.read_bytes() for trace in traces)
        assert self.gallery.preview_remove(name).indexed == len(shots & faces.keys())
        for gallery in self.galleries:
            gallery.remove(name)
        self.erased |= shots
        self.said = {shot: one for shot, one in self.said.items() if shot not in shots}
        self.people, self.history = self.people - {name}, []
        self.forget_rejections_of_nobody()
        self.traces |= traces | {self.template(shot) for shot in shots}
        for gallery in self.galleries:
            data = gallery.path.read_bytes()
            assert not [one for one in set(NAMES) - self.people if one.encode() in data]

    def template(self, shot):
        recognizer = self.gallery.recognizer
        return recognizer.method.embed(recognizer.detect(toy_photo(shot))).tobytes()

    @precondition(lambda self: not self.edited)
    @rule()
    def rebuild(self):
        self.pixels_only |= {shot for photo in PHOTOS for shot in photo} - set(self.faces())
        self.models = self.models[::-1]
        for gallery in self.galleries:
            gallery.rebuild(toy_recognizer(self.models[0]))

    @rule(steps=st.integers(1, 150), which=picks)
    def kill_a_change(self, steps, which):
        """What a kill leaves is the file and its journal as they are between two statements."""
        faces, gallery, counter = self.faces(), self.gallery, itertools.count(1)
        if not faces:
            return
        files = [gallery.path, Path(f"{gallery.path}-journal")]
        copies = [self.root / "killed.db", self.root / "killed.db-journal"]

        def copy_on_time(_):
            if next(counter) == steps:
                for file, copy in zip(files, copies, strict=True):
                    with suppress(FileNotFoundError):
                        shutil.copy(file, copy)

        before, shot = outcome(gallery), pick(faces, which)
        gallery.store.database.execute("PRAGMA cache_size = 1")  # changes reach the file early
        gallery.store.database.execute("PRAGMA cache_spill = 1")
        gallery.store.database._connection.set_trace_callback(copy_on_time)
        self.change(
            lambda one: Library(one).assign([faces[shot].id], NAMES[0]),
            *self.naming([shot], NAMES[0]),
        )
        gallery.store.database._connection.set_trace_callback(None)
        if copies[0].exists():
            with self.opened(copies[0]) as killed:
                assert outcome(killed) in (before, outcome(gallery))
            for copy in copies:
                copy.unlink(missing_ok=True)

    # What must hold.

    @invariant()
    def what_was_said_holds(self):
        assert {person.name for person in self.gallery.people()} == self.people
        faces = view(self.gallery)
        for shot, ((face, ignored),) in faces.items():
            said = self.of(shot)
            assert (face.name if face.confirmed else None, ignored) == (said.name, said.ignored)
            assert face.name not in said.rejected
        for person in self.gallery.people():
            for face in self.gallery.faces(person):
                assert self.of(shown(self.gallery.crop(face.id))).name == person.name
        assert self.visits - self.erased <= set(faces)
        if self.is_scanned:
            assert self.on_the_disk() - self.erased <= set(faces)

    @invariant()
    def what_was_erased_is_gone(self):
        assert not self.erased & view(self.gallery).keys()
        for gallery in self.galleries:
            data = gallery.path.read_bytes()
            assert not [trace for trace in self.traces if trace in data]


@pytest.mark.parametrize(("runs", "steps"), [(3, 12), pytest.param(15, 50, marks=pytest.mark.slow)])
def test_nothing_is_lost_in_any_order(runs, steps, monkeypatch):
    monkeypatch.setattr(scanning, "_COMMIT_SECONDS", -1)
    options = settings(
        max_examples=runs,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(0)(Household), settings=options)
