"""The judge in the loop: when it is asked, what that may cost, and what its verdict does to a run."""
