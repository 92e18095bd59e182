"""Guards: stop accidents, break loops and keep the context lean."""
