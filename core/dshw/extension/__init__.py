"""The interfaces through which a feature adds hooks, agent tools and the rest. Start at `feature.py`."""
