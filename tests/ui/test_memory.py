"""The workbench opens as it was left."""

import json

import pytest

from dshw_tui.ui.saved_state import SavedState, Selection, load_state, save_state, state_path
from tests.support.logs import NOW_MS
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def leave_after(home, keys, **options):
    async with running(home, **options) as screen:
        await screen.settled()
        await screen.until(lambda: not screen.app.picker.listing.unread)
        first = screen.app.picker.selected
        await screen.press(*keys)
        return first, screen.app.picker.selected


async def test_layout_theme_and_selection_come_back(demo):
    first, chosen = await leave_after(demo, "sjj3zT")
    assert chosen.id != first.id
    async with running(demo) as screen:
        await screen.until(lambda: screen.app.trace.source == chosen.folder)
        await screen.sees("[3 Capture]")
        assert screen.capture.has_focus_within
        assert not screen.app.picker.display
        assert not screen.app.current_theme.dark
        await screen.press("z")
        await screen.sees("by cost")


async def test_a_newer_run_and_a_changed_setting_win(demo, write_config):
    write_config("theme: light")
    latest, _ = await leave_after(demo, "jjT", clock=lambda: NOW_MS / 1000 - 86_400)
    write_config("theme: dark")
    assert (await leave_after(demo, "T"))[0].id == latest.id
    write_config("theme: light")
    async with running(demo) as screen:
        assert not screen.app.current_theme.dark


async def test_the_demo_neither_reads_nor_writes_it(demo):
    save_state(before := SavedState(panes=(3,), zoomed=True))
    async with running(demo, demo=True) as screen:
        await screen.sees("1 Sessions", "2 Trace")
        await screen.press("T")
    assert load_state() == before


@pytest.mark.parametrize("text", [b"", b"\xff", b"[]", b'{"order": "sideways"}', b'{"x": ' + b"[" * 100_000])
def test_a_damaged_file_is_started_afresh(text):
    save_state(SavedState())
    state_path().write_bytes(text)
    assert load_state() == SavedState()


def test_two_workbenches_keep_each_others_selections_and_a_newer_file_is_left_alone():
    save_state(SavedState(selections={"/a": Selection("one", 1)}))
    save_state(SavedState(selections={"/b": Selection("two", 2)}))
    assert list(load_state().selections) == ["/a", "/b"]
    state_path().write_text(newer := json.dumps({"version": 2, "panes": {"left": [3, 2]}}))
    save_state(SavedState())
    assert state_path().read_text() == newer
