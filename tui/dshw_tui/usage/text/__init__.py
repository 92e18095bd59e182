"""Usage and budgets as lines of text."""
