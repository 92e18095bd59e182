"""`dshw explain` and the findings screen."""
