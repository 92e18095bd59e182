"""`dshw request`, `dshw context` and the context screen."""
