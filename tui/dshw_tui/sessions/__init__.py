"""`dshw sessions` and the pane that lists the sessions."""
