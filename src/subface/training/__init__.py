"""Builds the face model from a labelled folder."""

from subface.training.build import train

__all__ = ["train"]
