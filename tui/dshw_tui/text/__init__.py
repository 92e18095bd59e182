"""Turns the core's values into words and styled lines, for commands and panes alike. Imports no Textual."""
