"""The local model: starting and stopping its server, checking its answers, vision and batches."""
