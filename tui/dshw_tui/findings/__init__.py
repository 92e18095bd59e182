"""Views that fill the screen, over the panes."""
