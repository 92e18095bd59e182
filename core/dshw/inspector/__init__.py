"""The agent's tool for looking at runs."""
