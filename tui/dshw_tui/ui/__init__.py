"""The parts that panes share."""
