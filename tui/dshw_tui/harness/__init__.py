"""`dshw attach`, `detach`, `doctor` and `mcp`."""
