import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from dshw.base.text import clean, one_line


def test_what_cleaning_does():
    assert clean("\x1b[1;31m红\x1b[0m\tx\r\n50%\r100%\x1b]0;t\x07\u202e\ud83d [/]") == "红   x\n50%\n100%␛]0;t␇�� [/]"
    assert clean("👨‍👩‍👧 e\u0301") == "👨‍👩‍👧 e\u0301"


@given(st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b[m;\r\n\t\x9b\ud83d")))
def test_nothing_that_a_terminal_obeys_survives(text):
    assert not [c for c in clean(text) if c != "\n" and unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp")]
    assert "\n" not in one_line(text) == clean(one_line(text))
