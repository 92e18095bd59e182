"""Forking a session and running the fork: the commands, and the screens for the changes and for the runs."""
