"""Times in a video, written for people."""


def clock(seconds: float | None) -> str:
    """A time in a video as a player shows it: 1:02.5, or 1:01:02.5."""
    if seconds is None:
        return ""
    minutes, tenths = divmod(round(seconds * 10), 600)
    lead = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{lead}:{tenths / 10:04.1f}"
