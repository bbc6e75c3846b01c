"""Unlabelled photos, sorted by person: clustering, the photo index, and sidecars."""

from subface.library.library import Library

__all__ = ["Library"]
