"""Photos as the bytes of a file."""

import io

from scenes import portraits, scene


def encoded(picture, format="JPEG", **options):
    file = io.BytesIO()
    picture.save(file, format, quality=92, **options)
    return file.getvalue()


def photo_of(*names, number=3):
    """A JPEG of these people side by side."""
    return encoded(scene(*(portraits(name)[number] for name in names)))
