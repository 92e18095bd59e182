"""Starts the real harness in a throwaway home."""
