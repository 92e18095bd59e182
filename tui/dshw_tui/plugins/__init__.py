"""`dshw plugin`, `profile` and `skill`, and their screen."""
