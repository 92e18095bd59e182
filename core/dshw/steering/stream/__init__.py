"""What may become of a step's reply before the harness gets it: shorter thinking, or a better reply in its place."""
