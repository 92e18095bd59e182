"""Remembers the secrets that each family of sessions has shown, so that they are masked wherever they recur."""
