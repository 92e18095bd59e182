"""The panel of the local model's server."""
