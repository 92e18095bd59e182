"""The files that a run changed and the commands that it ran."""
