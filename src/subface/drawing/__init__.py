"""Pictures for people to look at: boxes and names on a photo, and contact sheets."""
