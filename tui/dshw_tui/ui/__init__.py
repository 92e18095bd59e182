"""The widgets and base classes that panes and screens share."""
