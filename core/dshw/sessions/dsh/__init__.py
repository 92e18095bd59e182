"""The harness's log formats and the habits of its tools."""
