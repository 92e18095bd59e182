"""Stops an attached run once a budget is reached."""
