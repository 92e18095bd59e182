"""Work that spans every store: forgetting a session, and redacting again what is already stored."""
