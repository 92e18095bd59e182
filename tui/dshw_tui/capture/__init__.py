"""The live tail of model calls."""
