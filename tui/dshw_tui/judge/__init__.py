"""Pane 5: past verdicts, and the comparison view."""
