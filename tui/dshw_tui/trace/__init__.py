"""The trace pane: a waterfall over an inspector."""
