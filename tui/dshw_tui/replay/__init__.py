"""Replaying a run as a test: the command, its report for CI, and the workbench's view."""
