"""`dshw usage` and its screen."""
