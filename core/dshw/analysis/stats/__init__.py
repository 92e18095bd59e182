"""What goes wrong across sessions: failing and slow tools, recurring errors, and wasted money."""
