"""The exports that people read, and so are worded and laid out here."""
