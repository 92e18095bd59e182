"""Applies the rules by which harness `problems.RELEASE` accepts or refuses a log.

`header` checks the first line, its frame and its folder. `shapes` says what each event must hold, and `rules` how
events must follow one another. `migration` and `old_shapes` add what is asked of formats 0 to 2. `check` runs them
over a log. A test compares the result with the real harness.
"""
