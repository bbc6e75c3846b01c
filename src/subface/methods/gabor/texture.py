"""Telling a picture of something from noise, fabric or gravel."""

import cv2

from subface.faces.geometry import Pixels

# Blocks the size of an eye or a cheek, in a picture that is one face.
_BLOCKS = (6, 6)
# Of a face's contrast, even in profile, well over this share lies between such blocks.
_LEAST_COARSE_SHARE = 0.25


def is_texture(grey: Pixels) -> bool:
    """Whether nearly all of the picture's contrast is fine detail."""
    coarse = cv2.resize(grey, _BLOCKS, interpolation=cv2.INTER_AREA)
    return bool(coarse.var() <= _LEAST_COARSE_SHARE * grey.var())
