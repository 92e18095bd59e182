"""A session in forms that leave the workbench: files to share, and traces for a collector."""
