"""Snapshots of a workspace at each step, the folder in which a rerun works, and its result as a patch."""
