"""Gets back a session that the harness refuses, as a new session. The original is never written."""
