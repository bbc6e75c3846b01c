"""Cameras, visits and attendance."""
