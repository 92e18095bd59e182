"""`dshw config`."""
