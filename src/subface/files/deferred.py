"""A Pillow image whose pixels another library decodes, and only when they are wanted."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from subface.files.pixels import eight_bit


class DeferredImage(Image.Image):
    """Its size can be checked, and its metadata read, before `decode` is called."""

    def __init__(self, size: tuple[int, int], decode: Callable[[], NDArray[Any]]) -> None:
        super().__init__()
        self._size, self._mode = size, "RGB"
        self._decode: Callable[[], NDArray[Any]] | None = decode

    def load(self) -> Any:
        if self._decode is not None:
            decoded, self._decode = Image.fromarray(eight_bit(self._decode())), None
            self.im, self._size, self._mode = decoded.im, decoded.size, decoded.mode
        return super().load()
