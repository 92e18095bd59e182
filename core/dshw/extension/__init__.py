"""The interfaces through which a feature adds hooks, agent tools and trace annotations."""
