"""Formats lengths of time, in the same way for every language."""


def duration(ms: float) -> str:
    """Format a length of time in at most six characters, such as `1m05s`."""
    if ms < 1000:
        return f"{ms:.0f}ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f}s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    if hours < 24:
        return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"
    return f"{hours // 24}d{hours % 24:02}h" if hours < 2400 else f"{hours // 24}d"
