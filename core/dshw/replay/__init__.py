"""Runs a recorded session again in the real harness, and says where it behaves differently."""
