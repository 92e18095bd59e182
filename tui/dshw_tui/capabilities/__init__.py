"""Pane 6: what this machine can do."""
