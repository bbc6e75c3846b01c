"""Real faces for tests, and uncropped photos composed from them."""

from functools import cache

import numpy as np
from PIL import Image

from subface.api.demonstration import demo_photos

# People who keep facing the camera, so that tests of plumbing do not hang on accuracy.
_ORL = {"Ada": 11, "Bob": 22, "Cy": 27, "Dee": 12, "Eve": 18, "Fay": 6}
NAMES = tuple(_ORL)


@cache
def portraits(name):
    """The paths of ten cropped photos of one of `NAMES`."""
    return demo_photos()[f"Person {_ORL[name]}"]


def scene(*faces, zoom=1.5):
    """Portraits side by side on a plain ground, in RGB. A face is a path, or (path, zoom)."""
    pictures = []
    for face in faces:
        path, factor = face if isinstance(face, tuple) else (face, zoom)
        with Image.open(path) as picture:
            pictures.append(picture.resize((int(92 * factor), int(112 * factor))))
    width = sum(picture.width + 30 for picture in pictures) + 90
    canvas = Image.new("L", (width, max(picture.height for picture in pictures) + 70), 50)
    left = 30
    for picture in pictures:
        canvas.paste(picture, (left, 25))
        left += picture.width + 30
    return canvas.convert("RGB")


def blank():
    """A photo with nobody in it."""
    return Image.fromarray(np.full((120, 160, 3), 128, np.uint8))


def write_people(folder, names=NAMES[:3], photos=3):
    """A folder with a sub-folder of uncropped photos for each person."""
    for name in names:
        (folder / name).mkdir(parents=True)
        for number, path in enumerate(portraits(name)[:photos]):
            scene(path).save(folder / name / f"{number}.jpg", quality=92)
    return folder
