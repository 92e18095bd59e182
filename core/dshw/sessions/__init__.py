"""Finds session logs, reads every format into one event model, and builds totals and spans from the events."""
