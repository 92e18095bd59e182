"""The guard's rules and decisions as lines of text."""
