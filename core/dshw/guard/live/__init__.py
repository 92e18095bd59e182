"""The guard inside a running harness. The opt-in features are dsh-jev's ideas."""
