import pytest

from dshw_tui.demo.writer import Call
from tests.support.logs import writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("keys", ["2G]]", "D"], ids=["pane", "view"])
async def test_the_text_scrolls_and_the_focus_stays_in_the_list(home, keys):
    log = writer()
    log.turn("Go")
    log.step("", Call("bash", {"command": "count"}, "".join(f"line {number}.\n" for number in range(99))))
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press(*keys)
        owner = screen.app.screen if keys == "D" else screen.app.trace
        text, focused = owner.text_beside(), screen.app.focused
        await screen.until(lambda: text.is_current and text.length > text.page > 0, "the output")
        await screen.press("J", "J", "K")
        assert (text.top, screen.app.focused) == (3, focused)
