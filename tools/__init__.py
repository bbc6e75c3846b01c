"""Programs that build files which subface ships. They are not installed with it."""
