"""Reads and writes the harness's log formats, and describes how its tools behave."""
