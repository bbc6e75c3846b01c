"""Grouping faces by person, with no labels."""
