"""Live runs: which of them needs the user, and acting on them."""
