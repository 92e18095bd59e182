"""The tools that an agent can call. `table.py` lists them, for the bridge and MCP alike."""
