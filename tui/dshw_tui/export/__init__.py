"""`dshw export` and its screen."""
