"""Set-up in the workbench, and following the settings file while it is open."""
