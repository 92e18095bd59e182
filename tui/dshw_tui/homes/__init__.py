"""Choosing among the harness's homes."""
