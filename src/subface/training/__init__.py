"""Builds the face model from a labelled folder."""
