"""Live runs as lines, for the workbench and the commands."""
