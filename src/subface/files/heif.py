"""A phone's HEIC, which is a grid of HEVC tiles, by FFmpeg's decoder: libheif takes far longer.

libheif still reads the header, and decodes every file that is unusual.
"""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

# ITU-T H.273's numbers for colour matrices, with PyAV's names. libheif takes 601 if none is given.
_MATRICES = {1: "ITU709", 2: "ITU601", 5: "ITU601", 6: "ITU601", 9: "BT2020"}
_LIMITED_RANGE = 1
_PLAIN_TURNS = ((), ("irot",), ("imir",), ("irot", "imir"))
# By the angle anticlockwise: the orientation with a vertical flip, a horizontal one, and none.
_ORIENTATIONS = {0: (4, 2, 1), 90: (5, 7, 8), 180: (2, 4, 3), 270: (7, 5, 6)}


def orientation(image: Any) -> int:
    """The EXIF orientation that equals the container's `irot` and `imir`, which overrule EXIF."""
    turns = _transformations(image)
    return _ORIENTATIONS[turns.get("irot", 0)][turns.get("imir", 2)]


def decode_tiles(data: bytes, image: Any) -> tuple[NDArray[np.uint8], bytes] | None:
    """The RGB pixels as they are stored, and the compressed tiles. None leaves it to libheif."""
    is_plain = image.mode == "RGB" and tuple(_transformations(image)) in _PLAIN_TURNS
    if not (is_plain and image.info.get("tiling")):
        return None
    import av

    try:
        with av.open(io.BytesIO(data), "r", "mov", {"skip_frame": "all"}) as container:
            every: Iterator[Any] = container.demux()
            packets = {one.stream.id: one for one in every if one.size}
            items = _tile_items(data)
            # libheif would make up the missing tiles, and say nothing.
            if any(_is_cut_short(packets[item]) for item in packets.keys() & set(items)):
                raise OSError("the end of the file is missing")
            tiles = [packets[item] for item in items]
            return _assembled(tiles, image), b"".join(map(bytes, tiles))
    except (av.FFmpegError, ValueError, LookupError, struct.error):
        return None


def _is_cut_short(packet: Any) -> bool:
    """A download that stopped may leave zeros for the rest. HEVC never has three in a row."""
    return bool(packet.is_corrupt) or bytes(packet).endswith(bytes(8))


def _assembled(tiles: list[Any], image: Any) -> NDArray[np.uint8]:
    import av

    grid, profile = image.info["tiling"], image.info.get("nclx_profile") or {}
    size = image.size
    tile = grid["tile_width"], grid["tile_height"]
    if orientation(image) > 4:  # libheif describes the turned picture
        size, tile = size[::-1], tile[::-1]
    (setup,) = {one.stream.codec_context.extradata for one in tiles}
    decoder: Any = av.CodecContext.create("hevc", "r")
    decoder.extradata, decoder.thread_count = setup, 1
    decoder.options = {"err_detect": "explode", "max_pixels": str(2 * tile[0] * tile[1])}
    frames = (frame for packet in (*tiles, None) for frame in decoder.decode(packet))
    corners = ((y, x) for y in range(0, size[1], tile[1]) for x in range(0, size[0], tile[0]))
    pixels = np.empty((size[1], size[0], 3), np.uint8)
    converter: Any = av.video.reformatter.VideoReformatter()
    for (top, left), frame in zip(corners, frames, strict=True):
        if (frame.width, frame.height) != tile or frame.is_corrupt:
            raise ValueError
        matrix = _MATRICES[profile.get("matrix_coefficients", frame.colorspace)]
        is_full = profile.get("full_range_flag", frame.color_range != _LIMITED_RANGE)
        rgb = converter.reformat(
            frame,
            format="rgb24",
            src_colorspace=matrix,
            src_color_range="JPEG" if is_full else "MPEG",
            threads=1,
        )
        place = pixels[top : top + tile[1], left : left + tile[0]]
        place[:] = rgb.to_ndarray()[: place.shape[0], : place.shape[1]]
    return pixels


def _tile_items(data: bytes) -> tuple[int, ...]:
    """The ids of the main picture's tiles, in rows. Depth and gain maps are grids too."""
    meta = dict(_boxes(dict(_boxes(memoryview(data)))[b"meta"][4:]))
    if meta[b"pitm"][0] or meta[b"iref"][0]:
        raise ValueError  # the versions with longer ids
    for kind, link in _boxes(meta[b"iref"][4:]):
        if kind == b"dimg" and link[:2] == meta[b"pitm"][4:6]:
            return struct.unpack_from(f">{int.from_bytes(link[2:4])}H", link, 4)
    raise LookupError


def _boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The kind and content of each box (ISO 14496-12), up to one that is too long for 32 bits."""
    while (length := int.from_bytes(data[:4])) >= 8:
        yield bytes(data[4:8]), data[8:length]
        data = data[length:]


def _transformations(image: Any) -> dict[str, int]:
    # The plug-in has no public way to ask for them.
    return {one[0]: one[1] for one in image._heif_file[image.tell()]._c_image.transformations}
