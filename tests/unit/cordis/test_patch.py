import pytest
from hypothesis import given
from hypothesis import strategies as st

from dshw.cordis.patch import Js, inserted_rows, operations, with_rows, without_rows

ROWS = [{"id": "ours", "disabled": Js("!exists('a: #b')"), "config": {"path": "C:\\用户\\a b: #c"}}]
OURS = {"insert": ROWS}
MINE = "- id: mine  # keep\n  config: {key: !!js process.env.KEY}\n"
WRITTEN = [
    "",
    "# only a comment",
    "[]",
    "# header\n[] # nothing yet\n# footer\n",
    "---\n[ ]\n",
    "--- []\n",
    "[\n]\n",
    MINE,
    MINE + "\n\n# trailing 注释\n",
    "  - id: indented\n    disabled: true\n",
    "---\n" + MINE + "...\n",
    "- id: text\n  config:\n    prompt: |\n      line\n      # not a comment\n",
    '[{"id": "json", "disabled": true}]',
    '[\n  {"id": "json"},\n  {"insert": [{"id": "theirs"}]}\n]\n',
    "- &first {id: anchored}\n- *first\n",
    "- insert:\n    - id: theirs\n      name: ./x.mjs\n",
]


@given(st.sampled_from(WRITTEN), st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_rows_go_in_and_the_file_comes_back_byte_for_byte(written, mark, newline, last_newline):
    text = mark + (written if last_newline or "|" in written else written.rstrip("\n")).replace("\n", newline)
    attached = with_rows(text, ROWS)
    assert [each for each in operations(attached) if each != OURS] == operations(text)
    assert operations(attached).count(OURS) == 1
    assert without_rows(attached, ["ours"]) == text


def test_a_file_that_we_made_goes_again():
    assert without_rows(with_rows(None, ROWS), ["ours"]) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [(None, ""), ("# header\n[]\n", "# header\n"), ("[] # why", "# why\n"), (MINE, MINE), (MINE.rstrip(), MINE)],
)
@pytest.mark.parametrize("inside", [False, True])
def test_rows_added_meanwhile_survive_even_between_our_markers(before, after, inside):
    attached, later = with_rows(before, ROWS), "- id: later\n"
    edited = attached.replace("# END dshw", later + "# END dshw") if inside else attached + later
    assert without_rows(edited, ["ours"]) == after + later


def test_a_row_added_to_our_own_insert_survives():
    edited = with_rows(None, ROWS).replace("# END dshw", "  - id: theirs\n# END dshw")
    assert inserted_rows(without_rows(edited, ["ours"])) == [{"id": "theirs"}]


def test_what_is_left_is_still_a_list():
    assert without_rows(with_rows(MINE, ROWS).replace(MINE, "# all gone\n"), ["ours"]) == "# all gone\n[]\n"
    assert without_rows(with_rows(None, ROWS) + "# a note\n", ["ours"]) == "# a note\n[]\n"


def test_rows_are_found_after_a_formatter_has_dropped_the_markers():
    stripped = "".join(line for line in with_rows(MINE, ROWS).splitlines(True) if not line.startswith("#"))
    assert without_rows(stripped, ["ours"]) == MINE
