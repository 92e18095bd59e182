"""`dshw compare` and its screen."""
