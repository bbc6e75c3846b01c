"""Unlabelled photos sorted by person: scanning, correcting and tagging."""
