"""`dshw guard` and the decisions screen."""
