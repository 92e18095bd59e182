"""`dshw migrate`."""
