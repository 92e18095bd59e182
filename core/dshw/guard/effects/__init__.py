"""Says what a command would do, such as delete a tree, and where. Whether that is wanted is for the rules."""
