"""Stats across sessions."""
