"""The result of a rerun, as a patch."""
