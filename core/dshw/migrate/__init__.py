"""Moving over from the five plugins that dshw replaces."""
