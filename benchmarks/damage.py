"""Ways to spoil a test photo, written apart from those that training simulates.

Each takes a grey Pillow image of LFW's size, 250 pixels a side, with the eyes where LFW has them.
"""

import io

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

_EYES = (104, 113), (146, 113)


def _jpeg(photo, quality):
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=quality)
    return Image.open(file)


def _drawn(*shapes):
    def draw(photo):
        pen = ImageDraw.Draw(photo := photo.copy())
        for shape, place, grey in shapes:
            getattr(pen, shape)(place, fill=grey)
        return photo

    return draw


def _through(side, resampling):
    return lambda photo: photo.resize((side, side), Image.BOX).resize(photo.size, resampling)


def _dark(photo):
    pixels = np.asarray(photo)
    noise = np.random.default_rng(pixels.sum()).normal(0, 2, pixels.shape)
    return Image.fromarray(np.clip(np.rint(0.1 * pixels + noise), 0, 255).astype(np.uint8))


def _striped(photo):
    rows = np.arange(photo.height)[:, None]
    return Image.fromarray((np.asarray(photo) * (0.8 + 0.2 * np.sin(rows))).astype(np.uint8))


def _watermarked(photo):
    marked = photo.copy()
    for top in range(60, 200, 36):
        ImageDraw.Draw(marked).text((60, top), "SAMPLE", 255, font_size=32)
    return Image.blend(photo, marked, 0.4)


def _bulging(photo):
    """As through a doorbell's wide lens."""
    places = np.indices(photo.size, np.float32)[::-1] - 125
    x, y = 125 + places * (0.75 + np.hypot(*places) / 250)
    return Image.fromarray(cv2.remap(np.asarray(photo), x, y, cv2.INTER_LINEAR))


def _interlaced(photo):
    pixels = np.array(photo)
    pixels[::2] = np.roll(pixels[::2], 6, axis=1)
    return Image.fromarray(pixels)


def _speckled(photo):
    pixels = np.asarray(photo)
    chance = np.random.default_rng(pixels.sum()).random(pixels.shape)
    return Image.fromarray(np.select([chance < 0.03, chance > 0.97], np.uint8([0, 255]), pixels))


def _sketched(photo):
    soft = np.asarray(photo.filter(ImageFilter.GaussianBlur(6))) + 1.0
    return Image.fromarray(np.minimum(255 * (np.asarray(photo) / soft), 255).astype(np.uint8))


_LENSES = [("ellipse", (x - 18, y - 12, x + 18, y + 13), 10) for x, y in _EYES]

# Training simulates something like these.
TRAINED = {
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(3.5)),
    "very blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(7)),
    "shaken": lambda photo: photo.filter(ImageFilter.BoxBlur((10, 0))),
    "tiny": _through(50, Image.BICUBIC),
    "dark": _dark,
    "badly compressed": lambda photo: _jpeg(photo.resize((100, 100), Image.LANCZOS), 8),
    "sunglasses": _drawn(*_LENSES, ("rectangle", (118, 108, 132, 111), 10)),
    "masked": _drawn(("ellipse", (88, 132, 162, 190), 200)),
    "pixelated": _through(42, Image.NEAREST),
    "smoothed skin": lambda photo: photo.filter(ImageFilter.MedianFilter(7)),
    "four greys": lambda photo: ImageOps.posterize(photo, 2),
    "striped": _striped,
    "watermarked": _watermarked,
}
# Training leaves these out altogether.
UNTRAINED = {
    "dithered": lambda photo: photo.convert("1").convert("L"),
    "double exposure": lambda photo: Image.blend(photo, ImageChops.offset(photo, 6, 3), 0.5),
    "squeezed": lambda photo: photo.resize((188, 250), Image.BICUBIC),
    "squashed": lambda photo: photo.resize((250, 162), Image.BICUBIC),
    "wide lens": _bulging,
    "interlaced": _interlaced,
    "speckled": _speckled,
    "solarised": lambda photo: ImageOps.solarize(photo, 170),
    "pencil sketch": _sketched,
}
