"""Two runs side by side: their totals, their steps lined up, and the files that each changed."""
