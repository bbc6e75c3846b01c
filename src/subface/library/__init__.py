"""Unlabelled photos, sorted by person."""
