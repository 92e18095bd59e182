"""The pane of the local model's server."""
