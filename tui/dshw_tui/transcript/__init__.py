"""A session as a conversation: its screen and `dshw transcript`."""
