"""How alike a face is to itself after its photo is edited, and to other shots of the person.

`python -m benchmarks.shots` gives the cosines on which `Method.same_shot_cosine` rests. Caltech's
photos of a person are from few sittings, and LFW's from many.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from subface import Recognizer
from subface.files.pixels import jpeg_bytes

PEOPLE, PHOTOS_EACH, QUALITY = 20, 10, 75


def cropped(photo: Image.Image) -> Image.Image:
    return photo.crop(np.multiply(photo.size * 2, (0.07, 0.04, 0.9, 0.97)).astype(int).tolist())


EDITS = (
    lambda photo: photo,
    lambda photo: ImageOps.scale(photo, 0.6),
    lambda photo: photo.rotate(90, expand=True),
    ImageOps.mirror,
    cropped,
    lambda photo: ImageOps.scale(cropped(ImageOps.mirror(photo)), 0.7).rotate(270, expand=True),
)


def report(method: str, data: Path) -> None:
    recognizer = Recognizer(method)
    pairs, bound = recognizer.pairs, recognizer.method.same_shot_cosine

    def directions(photo: Path | bytes) -> np.ndarray:
        """Of the photo's faces, the widest first."""
        faces = sorted(recognizer.detect(photo), key=lambda face: -face.box[2])
        return pairs.directions(pairs.prepare(recognizer.embed(faces))) if faces else np.zeros(0)

    for name in ("lfw-test", "caltech"):
        edited, others = [], []
        for person in sorted(filter(Path.is_dir, (data / name).iterdir()))[:PEOPLE]:
            own = []
            for path in sorted(person.iterdir())[:PHOTOS_EACH]:
                if len(faces := directions(path)):
                    own.append(faces[0])
                    photo = Image.open(path).convert("RGB")
                    copies = (directions(jpeg_bytes(edit(photo), QUALITY)) for edit in EDITS)
                    edited += [(copy @ faces[0]).max() for copy in copies if len(copy)]
            others += list((np.inner(own, own) - 2 * np.eye(len(own))).max(axis=1))
        for what, cosines in {"edited copies": edited, "nearest other shots": others}.items():
            low, middle, high = np.quantile(cosines, (0.01, 0.5, 0.99))
            passing = np.mean(np.array(cosines) > bound)
            print(
                f"{method}, {name}, {len(cosines)} {what}: {passing:.1%} pass {bound}; "
                f"{low:.2f}, {middle:.2f} and {high:.2f} at 1%, 50% and 99%"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the face sets")
    for method in ("gabor-k2dpca", "sface"):
        report(method, parser.parse_args().data)
