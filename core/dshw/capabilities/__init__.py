"""What this machine can do, and how to call it."""
