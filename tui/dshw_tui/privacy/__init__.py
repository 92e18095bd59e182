"""`dshw forget`."""
