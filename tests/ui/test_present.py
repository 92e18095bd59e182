from hypothesis import given
from hypothesis import strategies as st

from dshw.pricing.usage import Spend, Usage
from dshw_tui.text import figures, glyphs
from dshw_tui.text.lines import fit, safe, text_of, width_of, wrap

lines = st.lists(
    st.tuples(st.text("ab 数据📊\x1b\t\n\u0301", max_size=60), st.sampled_from(["plain", "bad"])), max_size=5
)


@given(lines, st.integers(1, 50))
def test_fitting_gives_exactly_the_width(line, width):
    assert width_of(fit(line, width)) == width


@given(lines, st.integers(2, 50))
def test_wrapping_loses_nothing(line, width):
    rows = list(wrap(line, width))
    assert "".join(map(text_of, rows)) == text_of(safe(line))
    assert max(map(width_of, rows)) <= width


def test_figures():
    assert [figures.duration(ms) for ms in (0, 999, 1000, 59_999, 3_599_900, 10**8)] == [
        "0ms",
        "999ms",
        "1.0s",
        "1m00s",
        "1h00m",
        "1d03h",
    ]
    assert [figures.count(n) for n in (999, 1000, 9_960, 999_600, 12_000_000)] == ["999", "1.0k", "10k", "1.0M", "12M"]
    used = Usage(input=5)
    spends = [
        Spend(),
        Spend(used, 0, 1),
        Spend(used, 1e-6, 1),
        Spend(used, 0, 1, unpriced=1),
        Spend(requests=1, unmetered=1),
    ]
    spends += [Spend(used, 2, 2, unmetered=1), Spend(used, 0.25, 1, estimated=1)]
    assert list(map(figures.cost, spends)) == ["–", "$0.00", "<$0.0001", "unpriced", "no usage", "≥$2.00", "~$0.250"]
    assert figures.cost(Spend(used, 2, 2, unpriced=1)) == "≥$2.00"


def test_statuses_differ_without_colour_in_both_glyph_sets():
    assert len({glyph.translate(glyphs.TO_ASCII) for glyph in glyphs.STATUS.values()}) == len(glyphs.STATUS)
