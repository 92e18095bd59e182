"""A run as a conversation: its passages in reading order, and their text."""
