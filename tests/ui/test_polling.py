"""The loop that panes use to poll in a thread."""

import pytest

from dshw.base.errors import DshwError
from dshw_tui.ui import workers
from dshw_tui.ui.workers import poll


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(workers, "sleep_or_cancel", taken.append)
    return taken


def poll_through(values, interval_s=1, **options):
    """Poll until `values` is used up, raising those that are errors. Return the values that were passed on."""
    waiting, changes = list(values), []

    def read():
        value = waiting.pop(0)
        if isinstance(value, Exception):
            raise value
        return value

    poll(read, changes.append, interval_s, until=lambda: not waiting, **options)
    return changes


def test_the_first_value_and_each_change_are_passed_on(pauses):
    assert poll_through([None, None, 1, 1, None]) == [None, 1, None]
    assert pauses == [1, 1, 1, 1]


def test_the_value_after_an_error_counts_as_changed(pauses):
    problems = []
    assert poll_through([1, DshwError("scripted", "No."), 1], on_error=problems.append) == [1, 1]
    assert [problem.code for problem in problems] == ["scripted"]


def test_an_error_that_nobody_handles_is_raised(pauses):
    with pytest.raises(DshwError):
        poll_through([DshwError("scripted", "No.")])


def test_the_pause_can_depend_on_how_long_a_round_took(pauses, monkeypatch):
    times = iter([10, 13, 20])
    with monkeypatch.context() as patch:
        patch.setattr(workers.time, "monotonic", lambda: next(times))
        poll_through([1, 2], lambda took_s: 2 * took_s)
    assert pauses == [6]
