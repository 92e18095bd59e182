"""Controls the runs of an attached harness: stopping, pausing, answering and breakpoints."""
