"""`dshw changes` and its screen."""
