"""What can be worked out from a session beyond its spans."""
