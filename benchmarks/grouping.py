"""How right and how steady the groups of `cluster` and the names in the index are."""

import io
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps
from sklearn.metrics.cluster import pair_confusion_matrix

import subface
from benchmarks.damage import TRAINED
from benchmarks.timing import Row
from subface import Recognizer
from subface.library.grouping.rules import Earlier, group_faces
from subface.parallel import ordered_map

LEAST_F = {
    "gabor-k2dpca": {"lfw-test": 0.80, "caltech": 0.98, "orl": 0.95},
    "sface": {"lfw-test": 0.98, "caltech": 0.98, "orl": 0.95},
}
# The least precision and recall on everyday photos, ten of each person.
EVERYDAY = {"gabor-k2dpca": (0.97, 0.42), "sface": (0.99, 0.97)}
MOST_CHANGE = 0.03
# Of 100 strangers whose faces are poor, in a group of two or more.
MOST_GROUPED = 4


def pairwise_f(truth: Iterable[Hashable], found: Iterable[int]) -> tuple[float, float, float]:
    """The F-score, precision and recall over pairs of faces."""
    (_, wrong), (missed, right) = pair_confusion_matrix(list(map(str, truth)), list(found))
    precision, recall = right / max(right + wrong, 1), right / max(right + missed, 1)
    return 2 * right / max(2 * right + wrong + missed, 1), precision, recall


def embedded(recognizer: Recognizer, photos: Sequence, **search: object) -> list[np.ndarray]:
    """The templates of each photo's faces."""

    def embed(photo: object) -> np.ndarray:
        return recognizer.embed(recognizer.detect(photo, **search))

    return list(ordered_map(embed, photos, total=len(photos)))


def groups_of(recognizer: Recognizer, photos: Sequence[np.ndarray], scans: int = 1) -> np.ndarray:
    """The group of each face of these embedded photos, which may arrive in several `scans`.

    A photo with no face is a group alone.
    """
    counts, templates = np.array([len(faces) for faces in photos]), np.concatenate(photos)
    numbers, groups = np.repeat(np.arange(len(photos)), counts), np.zeros(len(templates), int)
    for scan in range(scans):
        seen = np.flatnonzero(numbers % scans <= scan)
        earlier = Earlier(groups[seen], groups[seen] == 0)
        found = group_faces(recognizer.pairs, templates[seen], numbers[seen], earlier=earlier)
        for group, rows in enumerate(found, 1):
            groups[seen[rows]] = group
    labels = -np.arange(np.maximum(counts, 1).sum())
    labels[np.repeat(counts > 0, np.maximum(counts, 1))] = groups
    return labels


def resized(path: Path) -> bytes:
    """As a messaging program passes a photo on."""
    with Image.open(path) as photo:
        file = io.BytesIO()
        photo.resize((photo.width * 6 // 10, photo.height * 6 // 10)).save(file, "JPEG", quality=75)
    return file.getvalue()


def next_in_burst(path: Path, rng: np.random.Generator) -> np.ndarray:
    """The same moment with the camera moved a little, in other light and with other noise."""
    with Image.open(path) as photo:
        shift = tuple(rng.uniform(-5, 5, 2))
        moved = photo.rotate(rng.uniform(-4, 4), Image.Resampling.BICUBIC, translate=shift)
    pixels = np.asarray(ImageEnhance.Brightness(moved).enhance(rng.uniform(0.9, 1.1)))
    return np.clip(pixels + rng.normal(0, 3, pixels.shape), 0, 255).astype(np.uint8)


def frontal(data: Path, people: int, each: int = 10) -> list[Path]:
    folders = sorted((data / "cfp-test").glob("*/"))[:people]
    return [path for folder in folders for path in sorted(folder.glob("frontal*"))[:each]]


def changes(recognizer: Recognizer, data: Path, paths: Sequence[Path]) -> dict[str, np.ndarray]:
    """How each addition moves the precision and the recall on some portraits.

    Added copies are left out of the count. Added strangers count, each as a person of their own.
    """
    rng, people = np.random.default_rng(0), [path.parent for path in paths]
    photos = embedded(recognizer, paths, face="central")
    before = np.array(pairwise_f(people, groups_of(recognizer, photos))[1:])
    bursts = [next_in_burst(path, rng) for path in paths for _ in range(2)]
    additions = {
        "copies": photos,
        "resized copies": embedded(recognizer, [resized(path) for path in paths], face="central"),
        "bursts": embedded(recognizer, bursts, face="central"),
        "strangers": embedded(recognizer, sorted(data.glob("scenes/group-*"))),
    }
    moved = {}
    for name, added in additions.items():
        found = groups_of(recognizer, photos + added)
        counted = len(found) if name == "strangers" else len(paths)
        truth = [*people, *range(counted - len(paths))]
        moved[name] = pairwise_f(truth, found[:counted])[1:] - before
    return moved


def spoiled(path: Path, kind: str) -> Image.Image:
    """A close portrait, framed as `benchmarks.damage` expects and then damaged."""
    with Image.open(path) as photo:
        return TRAINED[kind](ImageOps.expand(ImageOps.pad(photo.convert("L"), (150, 150)), 50))


def strangers_of_a_kind(recognizer: Recognizer, data: Path, kind: str) -> int:
    """How many of 100 different people are grouped: "babies", "children", or a kind of damage."""
    if kind in TRAINED:
        photos = [spoiled(path, kind) for path in frontal(data, 100, 1)]
    else:
        photos = sorted((data / "utk-test" / kind).iterdir())[:100]
    faces = embedded(recognizer, photos, cropped=kind not in TRAINED, face="central")
    sizes = np.unique(groups_of(recognizer, faces), return_counts=True)[1]
    return int(sizes[sizes > 1].sum())


def largest_groups(gallery: subface.Gallery) -> dict[Path, int]:
    """For each folder, the largest group in which its photos are the commonest."""
    largest: dict[Path, int] = {}
    for group in subface.groups(gallery):
        ((folder, _),) = Counter(Path(path).parent for path in group.photos).most_common(1)
        largest.setdefault(folder, group.group)
    return largest


def named_by_groups(gallery: Path, folders: Sequence[Path], method: str) -> tuple[float, float]:
    """Scan a folder for each person, and name the largest group in which they are commonest.

    Returns the mean share of a person's frontal photos that `find` gives, and the share of all
    that it gives which show someone else.
    """
    with subface.Gallery.create(gallery, method) as opened:
        subface.scan(opened, folders)
        largest = {folder.name: group for folder, group in largest_groups(opened).items()}
        for person, group in largest.items():
            subface.name(opened, group, person)
        found = {one: [Path(p.source) for p in subface.find(opened, one)] for one in largest}
    right = [len(set(found.get(f.name, ())) & set(f.glob("frontal*"))) / 10 for f in folders]
    wrong = [path.parent.name != person for person, paths in found.items() for path in paths]
    return float(np.mean(right)), float(np.mean(wrong))


def relatives_named(folders: Sequence[Path], method: str) -> tuple[int, int]:
    """Scan a folder for each person, and name each one's largest group in turn, as the only name.

    Returns how many photos of their relatives, whose folders lie beside theirs, took the name, and
    how many there were.
    """
    named = total = 0
    with subface.Gallery.create(":memory:", method) as gallery:
        subface.scan(gallery, folders)
        for folder, group in largest_groups(gallery).items():
            family = {one for one in folders if one.parent == folder.parent} - {folder}
            subface.name(gallery, group, folder.name)
            named += sum(
                Path(p.source).parent in family for p in subface.find(gallery, folder.name)
            )
            total += sum(len(list(one.iterdir())) for one in family)
            gallery.undo()
    return named, total


def named_from_one_photo(folders: Sequence[Path], method: str) -> np.ndarray:
    """Scan everybody, and enrol a sixth of the people at a time from their first photos.

    Returns the mean shares of a person's other photos that `identify` and the library name.
    """
    shares = []
    with subface.Gallery.create(":memory:", method) as gallery:
        subface.scan(gallery, folders)
        for turn in range(6):
            photos = {folder.name: sorted(folder.iterdir()) for folder in folders[turn::6]}
            for name, own in photos.items():
                gallery.enroll(name, own[0], face="central")
            for name, (_, *rest) in photos.items():
                identified = [one.name for one in gallery.identify(rest, face="central")]
                found = {Path(one.source) for one in subface.find(gallery, name)} & {*rest}
                shares.append([identified.count(name) / len(rest), len(found) / len(rest)])
            while gallery.people():
                gallery.undo()
    return np.mean(shares, axis=0)


def accuracy(method: str, data: Path) -> Iterator[Row]:
    recognizer = Recognizer(method)
    for name in ("caltech", "orl", "lfw-test", "relatives"):
        paths, began = sorted((data / name).glob("**/*.*")), time.perf_counter()
        photos = embedded(recognizer, paths, cropped=name == "orl", face="central")
        people = [path.parent for path in paths]
        once, thrice = (pairwise_f(people, groups_of(recognizer, photos, n)) for n in (1, 3))
        yield Row(
            f"{method}: group {name}, {len(paths):,} photos",
            time.perf_counter() - began,
            note="precision {:.3f}, recall {:.3f}; in three scans {:.3f}, {:.3f}".format(
                *once[1:], *thrice[1:]
            ),
            holds=once[0] >= LEAST_F[method].get(name, 0),
        )

    paths, began = frontal(data, 15), time.perf_counter()
    found = groups_of(recognizer, embedded(recognizer, paths, face="central"))
    _, precision, recall = pairwise_f([path.parent for path in paths], found)
    yield Row(
        f"{method}: group 15 people of cfp-test",
        time.perf_counter() - began,
        note=f"precision {precision:.3f}, recall {recall:.3f}",
        holds=precision >= EVERYDAY[method][0] and recall >= EVERYDAY[method][1],
    )

    began, moved = time.perf_counter(), changes(recognizer, data, frontal(data, 18, 4))
    yield Row(
        f"{method}: change in precision and recall, 18 people",
        time.perf_counter() - began,
        note="; ".join("{} {:+.3f}, {:+.3f}".format(name, *one) for name, one in moved.items()),
        holds=abs(np.array(list(moved.values()))).max() <= MOST_CHANGE,
    )

    began, kinds = time.perf_counter(), ("blurred", "shaken", "tiny", "babies", "children")
    grouped = {kind: strangers_of_a_kind(recognizer, data, kind) for kind in kinds}
    yield Row(
        f"{method}: strangers in a group, of 100",
        time.perf_counter() - began,
        note=", ".join(f"{kind} {count}" for kind, count in grouped.items()),
        holds=max(grouped.values()) <= MOST_GROUPED,
    )

    began = time.perf_counter()
    named, total = relatives_named(sorted(data.glob("relatives/*/*/")), method)
    yield Row(
        f"{method}: relatives who take the name of a group",
        time.perf_counter() - began,
        note=f"{named} of {total} photos",
        holds=named <= 0.02 * total,
    )

    began = time.perf_counter()
    shares = named_from_one_photo(sorted(data.glob("lfw-test/*/")), method)
    yield Row(
        f"{method}: people of lfw-test named from one photo",
        time.perf_counter() - began,
        note="by identify {:.0%}, in the library {:.0%}".format(*shares),
    )


def naming(scratch: Path, data: Path) -> Iterator[Row]:
    began, folders = time.perf_counter(), sorted((data / "cfp-test").glob("*/"))
    right, wrong = named_by_groups(scratch / "cfp.db", folders, "sface")
    yield Row(
        f"sface: scan cfp-test and name {len(folders)} groups",
        time.perf_counter() - began,
        note=f"frontal photos found {right:.1%}; wrong {wrong:.2%}",
        holds=right >= 0.95 and wrong < 0.01,
    )
