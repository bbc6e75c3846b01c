"""The demo's faces as arrays."""

from functools import cache

import numpy as np
from PIL import Image

from subface.api.demonstration import demo_photos


@cache
def complete_people():
    """The ten photos of each of the 13 people who have all ten."""
    return {name: paths for name, paths in demo_photos().items() if len(paths) == 10}


@cache
def face_stack(size=(23, 28), people=13):
    """Images (10 * people, h, w) at `size`, (width, height), and their labels from 1 up."""
    paths = [path for paths in list(complete_people().values())[:people] for path in paths]
    images = np.array([Image.open(path).resize(size, Image.Resampling.BOX) for path in paths])
    images.flags.writeable = False
    return images, np.repeat(np.arange(1, people + 1), 10)
