import pytest

from dshw.base.cutting import Cut, cut


@pytest.mark.parametrize(("keep", "expected"), [("head", "012<7>"), ("tail", "<7>789"), ("ends", "0<7>89")])
def test_the_chosen_part_is_kept_and_the_notice_counts_the_rest(keep, expected):
    assert cut("0123456789", 3, keep, notice="<{count}>", notice_in_budget=False) == Cut(expected, 7)


def test_by_default_the_notice_fits_within_the_budget():
    assert len(cut("x" * 500, 100, "ends").text) == 100


def test_a_text_that_fits_is_marked_only_if_some_of_it_was_already_lost():
    assert cut("short", 100, "tail") == Cut("short", 0)
    assert cut("short", 100, "tail", notice="<{count}>", lost=9) == Cut("<9>short", 9)
