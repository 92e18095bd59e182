"""Reads a command line as simple commands, without running it."""
