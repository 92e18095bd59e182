"""Reads Python and JavaScript without running them, and adds the shell commands that their calls amount to."""
