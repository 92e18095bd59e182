"""Regular expressions work on every supported Python."""

import re

from tests.support.paths import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)([*+?]|\{+[\d,]+\}+)\+")


def test_no_group_is_repeated_possessively():
    """Python before 3.11.5, as in Debian 12, matches `(?:ab)*+` wrongly. `(?>(?:ab)*)` means the same."""
    assert POSSESSIVE_GROUP.search("(?:ab)*+")
    sources = (*ROOT.glob("core/**/*.py"), *ROOT.glob("tui/**/*.py"))
    assert [path.name for path in sources if POSSESSIVE_GROUP.search(path.read_text("utf-8"))] == []
