"""Camera raw files, made from a picture."""

import struct

import numpy as np


def dng(picture, preview=None, orientation=1):
    """A tiny thumbnail first, as cameras write it; then the sensor's pixels, and a JPEG preview."""
    content = bytearray(b"II*\0\0\0\0\0")

    def place(data):
        content.extend(bytes(len(content) % 2) + data)
        return len(content) - len(data)

    def directory(pixels, size, tags):
        tags |= {256: [size[0]], 257: [size[1]], 273: [place(pixels)], 279: [len(pixels)]}
        entries = b""
        for tag, value in sorted(tags.items()):
            is_long = tag in (254, 273, 279, 330)
            kind, code = (1, "B") if isinstance(value, bytes) else (4, "I") if is_long else (3, "H")
            data = struct.pack(f"<{len(value)}{code}", *value)
            data = data.ljust(4, b"\0") if len(data) <= 4 else struct.pack("<I", place(data))
            entries += struct.pack("<HHI", tag, 2 if tag in (271, 306) else kind, len(value)) + data
        return place(struct.pack("<H", len(tags)) + entries + bytes(4))

    colour = {254: [1], 258: [8, 8, 8], 277: [3]}
    size, (rows, columns) = picture.shape[1::-1], np.indices(picture.shape[:2], sparse=True)
    mosaic = picture[rows, columns, rows % 2 + columns % 2]
    sensor = {254: [0], 258: [8], 259: [1], 262: [32803], 33421: [2, 2], 33422: bytes([0, 1, 1, 2])}
    others = [directory(mosaic.tobytes(), size, sensor)]
    if preview:
        others.append(directory(preview, size, colour | {259: [7], 262: [6]}))
    first = colour | {259: [1], 262: [2], 271: b"Test\0", 274: [orientation], 330: others}
    first |= {306: b"2015:06:30 12:34:56\0", 50706: bytes([1, 4, 0, 0])}
    thumbnail = picture[:: size[0] // 40, :: size[0] // 40]
    content[4:8] = struct.pack("<I", directory(thumbnail.tobytes(), thumbnail.shape[1::-1], first))
    return bytes(content)
