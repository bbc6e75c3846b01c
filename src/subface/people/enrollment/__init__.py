"""The steps of `Gallery.enroll`, which keep one person's face from going under another's name."""
