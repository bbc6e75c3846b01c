"""People, their faces, and the SQLite file that holds them."""

from subface.gallery.gallery import Gallery

__all__ = ["Gallery"]
