"""What the model was sent in each request."""
