"""Messages and callbacks that are still queued when the app has closed its screens do no harm."""

import pytest
from textual import events

from dshw_tui.app import Workbench
from dshw_tui.sessions.pane import SessionsPane
from dshw_tui.ui.interface import ConfigChanged
from tests.support.screen import running

pytestmark = pytest.mark.anyio


async def test_what_is_queued_when_the_screens_close_is_dropped(demo, monkeypatch):
    close_all = Workbench._close_all

    async def close_and_queue(app):
        await close_all(app)
        for message in late:
            assert app.post_message(message)
        assert app.call_later(app.draw_hints)

    monkeypatch.setattr(Workbench, "_close_all", close_and_queue)
    async with running(demo, (80, 24)) as screen:
        await screen.settled()
        (forwarded := events.Key("%", "%"))._set_forwarded()  # on its way back up from a widget
        late = [
            SessionsPane.Listed(screen.app.picker.listing),
            ConfigChanged(screen.app.config),
            events.Key("j", "j"),
            forwarded,
        ]
    assert not screen.app.return_code


async def test_a_pane_may_ask_for_the_footer_while_the_others_are_being_removed(demo, monkeypatch):
    prune = Workbench._prune

    async def prune_and_draw(app, *nodes, **options):
        await prune(app, *nodes, **options)
        app.draw_hints()

    async with running(demo) as screen:
        await screen.settled()
        monkeypatch.setattr(Workbench, "_prune", prune_and_draw)
    assert not screen.app.return_code
