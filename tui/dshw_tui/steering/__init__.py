"""The judge in the loop, as the trace shows it."""
