import re

import pytest

from dshw.base.lazy_pattern import lazy_pattern


def test_it_matches_as_the_compiled_pattern_does():
    pattern = lazy_pattern(r"t(es)t", re.IGNORECASE)
    assert (pattern.search("a TEST")[1], pattern.sub("", "a test"), pattern.search("none")) == ("ES", "a ", None)


def test_it_is_compiled_only_when_used():
    pattern = lazy_pattern("(")
    with pytest.raises(re.error):
        pattern.search("")
