"""The judge's reviews as lines of text."""
