"""Scores and thresholds, for every method."""
