"""`dshw search` and its screen."""
