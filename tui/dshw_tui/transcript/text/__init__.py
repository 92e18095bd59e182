"""A transcript as lines, for its screen and its command alike."""
