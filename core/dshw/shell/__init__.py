"""Reads a command line as the simple commands that it would run, and runs nothing."""
