"""How right and how steady the groups of `cluster` and the names in the index are."""

import io
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter
from sklearn.metrics.cluster import pair_confusion_matrix

import subface
from benchmarks.timing import Row
from subface import Recognizer
from subface.library.grouping.rules import group_faces
from subface.parallel import ordered_map

LEAST_F = {
    "gabor-k2dpca": {"lfw-test": 0.80, "caltech": 0.98, "orl": 0.95},
    "sface": {"lfw-test": 0.98, "caltech": 0.98, "orl": 0.95},
}
LEAST_PRECISION = {"gabor-k2dpca": 0.97, "sface": 0.99}
MOST_CHANGE = 0.03

Embedded = tuple[np.ndarray, np.ndarray]


def pairwise_f(truth: Iterable[Hashable], found: Iterable[int]) -> tuple[float, float, float]:
    """The F-score, precision and recall over pairs of faces."""
    (_, wrong), (missed, right) = pair_confusion_matrix(list(map(str, truth)), list(found))
    precision, recall = right / max(right + wrong, 1), right / max(right + missed, 1)
    return 2 * right / max(2 * right + wrong + missed, 1), precision, recall


def embedded(recognizer: Recognizer, photos: Sequence, **search: object) -> list[Embedded]:
    """The templates and widths of each photo's faces."""

    def embed(photo: object) -> Embedded:
        faces = recognizer.detect(photo, **search)
        return recognizer.embed(faces), np.array([face.box[2] for face in faces], int)

    return list(ordered_map(embed, photos, total=len(photos)))


def groups_of(recognizer: Recognizer, photos: Sequence[Embedded]) -> np.ndarray:
    """The group of each face of these embedded photos. A photo with no face is a group alone."""
    counts = np.array([len(widths) for _, widths in photos])
    templates, widths = map(np.concatenate, zip(*photos, strict=True))
    numbers = np.repeat(np.arange(len(photos)), counts)
    places = np.flatnonzero(np.repeat(counts > 0, np.maximum(counts, 1)))
    found = -1 - np.arange(np.maximum(counts, 1).sum())
    for group, rows in enumerate(group_faces(recognizer.pairs, templates, numbers, widths)):
        found[places[rows]] = group
    return found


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


def strangers_of_a_kind(recognizer: Recognizer, data: Path, kind: str) -> np.ndarray:
    """The sizes of the groups that 120 different "babies", "children" or "blurred" people form."""
    if kind == "blurred":
        blur = ImageFilter.GaussianBlur(3.5)
        photos = [Image.open(path).filter(blur) for path in frontal(data, 120, 1)]
    else:
        photos = sorted((data / "utk-test" / kind).iterdir())
    faces = embedded(recognizer, photos, cropped=kind != "blurred", face="central")
    return np.unique(groups_of(recognizer, faces), return_counts=True)[1]


def named_by_groups(gallery: Path, folders: Sequence[Path], method: str) -> tuple[float, float]:
    """Scan a folder for each person, and name the largest group in which they are commonest.

    Returns the mean share of a person's frontal photos that `find` gives, and the share of all
    that it gives which show someone else.
    """
    with subface.Gallery.create(gallery, method) as opened:
        subface.scan(opened, folders)
        largest: dict[str, int] = {}
        for group in subface.groups(opened):
            ((person, _),) = Counter(Path(p).parent.name for p in group.photos).most_common(1)
            largest.setdefault(person, group.group)
        for person, group in largest.items():
            subface.name(opened, group, person)
        found = {one: [Path(p.source) for p in subface.find(opened, one)] for one in largest}
    right = [len(set(found.get(f.name, ())) & set(f.glob("frontal*"))) / 10 for f in folders]
    wrong = [path.parent.name != person for person, paths in found.items() for path in paths]
    return float(np.mean(right)), float(np.mean(wrong))


def accuracy(method: str, data: Path) -> Iterator[Row]:
    recognizer = Recognizer(method)
    for name, least in LEAST_F[method].items():
        paths, began = sorted((data / name).glob("*/*")), time.perf_counter()
        photos = embedded(recognizer, paths, cropped=name == "orl", face="central")
        scores = pairwise_f([path.parent for path in paths], groups_of(recognizer, photos))
        note = "F {:.3f}, precision {:.3f}, recall {:.3f}".format(*scores)
        work = f"{method}: cluster {name}, {len(paths):,} photos"
        yield Row(work, time.perf_counter() - began, note=note, holds=scores[0] >= least)

    paths, began = frontal(data, 15), time.perf_counter()
    found = groups_of(recognizer, embedded(recognizer, paths, face="central"))
    _, precision, recall = pairwise_f([path.parent for path in paths], found)
    yield Row(
        f"{method}: cluster 15 people of cfp-test",
        time.perf_counter() - began,
        note=f"precision {precision:.3f}, recall {recall:.3f}",
        holds=precision >= LEAST_PRECISION[method],
    )

    began, moved = time.perf_counter(), changes(recognizer, data, frontal(data, 18, 4))
    yield Row(
        f"{method}: change in precision and recall, 18 people",
        time.perf_counter() - began,
        note="; ".join("{} {:+.3f}, {:+.3f}".format(name, *one) for name, one in moved.items()),
        holds=abs(np.array(list(moved.values()))).max() <= MOST_CHANGE,
    )

    began, kinds = time.perf_counter(), ("babies", "children", "blurred")
    largest = {kind: strangers_of_a_kind(recognizer, data, kind).max() for kind in kinds}
    note = ", ".join(f"{kind} {size}" for kind, size in largest.items())
    yield Row(f"{method}: largest group of 120 strangers", time.perf_counter() - began, note=note)


def naming(scratch: Path, data: Path) -> Iterator[Row]:
    began, folders = time.perf_counter(), sorted((data / "cfp-test").glob("*/"))
    right, wrong = named_by_groups(scratch / "cfp.db", folders, "sface")
    yield Row(
        f"sface: scan cfp-test and name {len(folders)} groups",
        time.perf_counter() - began,
        note=f"frontal photos found {right:.1%}; wrong {wrong:.2%}",
        holds=right >= 0.95 and wrong < 0.01,
    )
