"""The published networks on real photos."""

import cv2
import numpy as np
import pytest
from toy_networks import write_embedder

from benchmarks.network import count_faces
from subface import Recognizer
from subface.files.photos import acquire
from subface.matching.vectors import unit
from subface.methods.sface.probe import probe


def raw(recognizer, faces):
    return unit(recognizer.method.embedder.embed(faces, recognizer.method.detector).vectors)


@pytest.fixture(scope="module")
def portrait(data):
    return acquire(sorted((data / "caltech" / "man_01").iterdir())[1]).pixels


@pytest.mark.slow
def test_masked_faces_and_groups_are_found(sface, data):
    found, _, others = count_faces(data, lambda path: [face.box for face in sface.detect(path)])
    assert found >= 122
    assert others <= 1


def tilted(pixels, degrees):
    return cv2.warpAffine(pixels, cv2.getRotationMatrix2D((224, 148), degrees, 0.7), (448, 296))


CHANGES = {
    "20 pixels": lambda p, x, y, w, h: cv2.resize(p, None, fx=20 / w, fy=20 / w, interpolation=3),
    "filling the frame": lambda p, x, y, w, h: cv2.resize(p[y : y + h, x : x + w], (1500, 1900)),
    "cut by the border": lambda p, x, y, w, h: p[:, x + w // 4 :],
    "tilted": lambda p, *_: tilted(p, 60),
    "upside down": lambda p, *_: p[::-1, ::-1],
    "dark": lambda p, *_: p // 20,
    "grey": lambda p, *_: p[..., 1],
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_hard_photo_gives_the_same_person(sface, portrait, change):
    (face,) = sface.detect(portrait)
    (changed,) = sface.detect(CHANGES[change](portrait, *face.box))
    first, second = raw(sface, [face, changed])
    assert first @ second > 0.65


def test_every_face_of_a_group_on_its_side_is_found(sface, data):
    group = acquire(data / "scenes" / "group-2007_007763.jpg").pixels
    assert len(sface.detect(np.rot90(group))) == len(sface.detect(group)) == 7


@pytest.mark.parametrize("zoom", [1.5, 2, 3])
def test_a_large_photo_is_skimmed_without_losing_its_group(sface, data, zoom):
    group = acquire(data / "scenes" / "group-2007_007763.jpg").pixels
    group = cv2.resize(group, None, fx=zoom, fy=zoom)
    photo = np.full((1500, 2400, 3), 120, np.uint8)
    photo[300 : 300 + group.shape[0], 700 : 700 + group.shape[1]] = group
    skimmed, in_full = sface.detect(photo), sface.detect(photo, min_face=48)
    assert len(skimmed) == len(in_full) == 7
    for own, other in zip(skimmed, in_full, strict=True):
        assert own.box == pytest.approx(other.box, abs=0.15 * other.box[3])


def test_noise_and_scenery_are_no_faces(sface, data):
    from sklearn.datasets import load_sample_images

    for picture in [*load_sample_images().images, *(data / "cases").glob("noise-*.png")]:
        assert sface.detect(picture) == sface.detect(picture, cropped=True) == []


def test_a_face_that_the_default_method_found_gives_nearly_the_same_vector(sface, portrait):
    first, second = raw(sface, sface.detect(portrait) + Recognizer().detect(portrait))
    assert first @ second > 0.93


def test_landmarks_agree_with_the_default_methods(sface, portrait):
    (own,), (default,) = sface.detect(portrait), Recognizer().detect(portrait)
    for name, place in own.landmarks.items():
        assert place == pytest.approx(default.landmarks[name], abs=0.06 * own.box[2])
    assert list(own.pose) == pytest.approx(list(default.pose), abs=0.15 * own.box[2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "pattern", "cropped"), [("yaleb", "*", True), ("cfp-test", "*profile*", False)]
)
def test_deep_shadow_and_profiles_are_mostly_named(sface, data, folder, pattern, cropped):
    people = sorted(path for path in (data / folder).iterdir() if path.is_dir())[1:11]
    right = []
    known = [sface.detect(min(each.iterdir()), cropped=cropped)[0] for each in people]
    known = raw(sface, known)
    for row, person in enumerate(people):
        for path in sorted(person.glob(pattern))[-4:]:
            faces = sface.detect(path, cropped=cropped, face="central")
            right.append(bool(faces) and (raw(sface, faces) @ known.T).argmax() == row)
    assert np.mean(right) >= 0.9


def test_the_runtimes_vectors_are_interchangeable(sface, portrait, runtime):
    faces = sface.detect(portrait)
    other = Recognizer("sface")
    assert (raw(sface, faces) * raw(other, faces)).sum() > 0.995
    assert (raw(sface, faces) * raw(other, other.detect(portrait))).sum() > 0.98


@pytest.mark.slow
def test_eight_bits_hardly_turn_any_vector(sface, data, monkeypatch):
    photos = sorted((data / "cfp-test").rglob("*.jpg"))[::50]
    faces = [face for photo in photos for face in sface.detect(photo, face="central")]
    monkeypatch.setenv("SUBFACE_RUNTIME", "opencv")
    assert (raw(sface, faces) * raw(Recognizer("sface"), faces)).sum(axis=1).min() > 0.99


@pytest.mark.slow
def test_the_probe_finds_how_sface_is_fed(sface, data):
    faces = [sface.detect(min(person.iterdir()))[0] for person in (data / "caltech").glob("*_0*")]
    embedder = sface.method.embedder
    assert probe(embedder.file.path, faces, sface.method.detector).signature == embedder.signature


def test_the_probe_is_not_misled_by_black_borders(sface, data, tmp_path):
    # Fed with 0 to 255, this network sees only the black beyond a photo's edge.
    path = write_embedder(tmp_path / "own.onnx", black=-1, white=1)
    photos = [min(person.rglob("*.jpg")) for person in sorted((data / "cfp-train").iterdir())[:16]]
    faces = [face for photo in photos for face in sface.detect(photo, face="central")]
    assert probe(path, faces, sface.method.detector).signature.white == 1
