import random
from collections import Counter

import pytest
from rapidfuzz.distance import LCSseq

from dshw.base import diffs
from dshw.base.diffs import line_diff


def counts(old, new):
    signs = Counter(line[0] for line in line_diff("\n".join(old), "\n".join(new)))
    return signs["+"], signs["-"]


@pytest.mark.parametrize(("size", "kinds"), [(2_700, 2_700), (2_700, 5), (60_000, 5)])
def test_a_long_file_counts_only_its_changed_lines(size, kinds):
    old = [f"line {at % kinds}" for at in range(size)]
    new = [line + " changed" * (at % 6 == 0) for at, line in enumerate(old)]
    assert counts(old, new) == (size // 6, size // 6)


def test_unchanged_lines_far_from_a_change_are_left_out():
    assert line_diff("\n".join("1a2345b67"), "\n".join("12345B67"), context=1) == [
        *(" 1", "-a", " 2", "@@", " 5", "-b", "+B", " 6")
    ]
    assert line_diff("a\n", "a\n") == line_diff("", "") == []


def test_only_a_line_feed_ends_a_line():
    assert line_diff("", "a\fb\u2028c\r\n") == ["+a\fb\u2028c"]


@pytest.mark.parametrize("exact_cells", [0, diffs._EXACT_CELLS])
def test_a_diff_holds_both_texts(monkeypatch, exact_cells):
    monkeypatch.setattr(diffs, "_EXACT_CELLS", exact_cells)
    monkeypatch.setattr(diffs, "_WINDOW", 4)
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices("abcde", k=chance.randrange(12)) for _ in range(2))
        lines = line_diff("\n".join(old), "\n".join(new), context=99)
        sides = [[line[1:] for line in lines if line[0] in (" ", sign)] for sign in "-+"]
        assert sides == ([[], []] if old == new else [old, new])


@pytest.mark.parametrize("repeats", [1, 3])
def test_a_count_is_the_least_possible_or_else_marked(monkeypatch, repeats):
    monkeypatch.setattr(diffs, "_EXACT_CELLS", 0)
    monkeypatch.setattr(diffs, "_WINDOW", 4)
    chance, marked = random.Random(1), 0
    for _ in range(500):
        old, new = (chance.sample("abcdefghijkl" * repeats, k=chance.randrange(1, 12)) for _ in range(2))
        if diffs.APPROXIMATE in line_diff("\n".join(old), "\n".join(new)):
            marked += 1
        else:
            kept = LCSseq.similarity(old, new)
            assert counts(old, new) == (len(new) - kept, len(old) - kept)
    assert bool(marked) == (repeats > 1)
