"""Folders like those that a phone or a camera fills."""

import io

import av
import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageChops, ImageDraw, ImageFilter

from benchmarks import face_sets
from benchmarks.raw_files import dng

SIZE, FILM_SIZE, FRAMES = (4032, 3024), (1920, 1080), 150


def phone_photos(data, number):
    """Parts of a real phone photo. A third have no face, and the rest one to four of any size."""
    rng, people = np.random.default_rng(0), face_sets.load(data, "cfp-frontal").photos
    scenery = pillow_heif.open_heif(data / "formats/phone/IMG_2682.heic").to_pillow()
    scenery = scenery.resize(SIZE) if scenery.size != SIZE else scenery
    for index in range(number):
        photo = Image.fromarray(np.roll(scenery, rng.integers(SIZE[0]), axis=1))
        faces = 0 if index % 3 == 0 else rng.integers(1, 5)
        for place in range(faces):
            column = SIZE[0] // faces
            width = round(np.exp(rng.uniform(np.log(220), np.log(min(column, 1600)))))
            with Image.open(people[rng.integers(len(people))]) as portrait:
                size = width, min(round(width * portrait.height / portrait.width), SIZE[1])
                head = portrait.convert("RGB").resize(size, Image.BICUBIC)
            corner = (
                place * column + int(rng.integers(column - width + 1)),
                int(rng.integers(SIZE[1] - head.height + 1)),
            )
            photo.paste(head, corner, _soft_edges(head.size))
        yield photo


def _soft_edges(size):
    mask = Image.new("L", (64, 64))
    ImageDraw.Draw(mask).rounded_rectangle((3, 3, 60, 60), 12, fill=255)
    return mask.filter(ImageFilter.GaussianBlur(1.5)).resize(size, Image.BILINEAR)


def write_library(data, folder, suffix, number):
    """With the tags that a phone writes."""
    folder.mkdir()
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Phone", ExifTags.Base.Orientation: 1})
    shot = {ExifTags.Base.ExposureTime: 0.01, ExifTags.Base.DateTimeOriginal: "2020:06:30 12:00:00"}
    exif.get_ifd(ExifTags.IFD.Exif).update(shot)
    for index, photo in enumerate(phone_photos(data, number)):
        path = folder / f"IMG_{index:04}{suffix}"
        if suffix == ".heic":
            quick = {"preset": "ultrafast"}
            pillow_heif.from_pillow(photo).save(
                path, quality=55, exif=exif.tobytes(), tile_size=512, enc_params=quick
            )
        elif suffix == ".dng":
            photo.save(preview := io.BytesIO(), "JPEG", quality=92, exif=exif)
            path.write_bytes(dng(np.asarray(photo), preview.getvalue()))
        elif suffix == ".mp4":
            _film(np.asarray(photo.reduce(2)), path)
        else:
            photo.save(path, quality=92, exif=exif)
    return folder


def write_small_photos(data, folder, number):
    """Caltech's photos, moved a little further each time round so that none is a copy."""
    folder.mkdir()
    originals = face_sets.load(data, "caltech").photos
    for index in range(number):
        turn, at = divmod(index, len(originals))
        with Image.open(originals[at]) as photo:
            moved = ImageChops.offset(photo, 5 * turn, 0)
            moved.save(folder / f"{index:04}.jpg", quality=90, exif=photo.getexif())
    return folder


def _film(picture, path):
    """Five seconds of H.264 from an unsteady camera."""
    (width, height), middle = FILM_SIZE, np.array(picture.shape[1::-1]) / 2
    with av.open(str(path), "w") as file:
        settings = {"preset": "superfast", "crf": "20"}
        stream = file.add_stream("libx264", 30, settings, width=width, height=height)
        for phase in np.arange(FRAMES) / 12:
            move = cv2.getRotationMatrix2D(middle, 2 * np.sin(phase), 1)
            move[:, 2] += np.array(FILM_SIZE) / 2 - middle + (30 * np.sin(1.3 * phase), 0)
            frame = cv2.warpAffine(picture, move, FILM_SIZE, borderMode=cv2.BORDER_REFLECT)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        file.mux(stream.encode(None))
