import pytest

from tests.support.screen import running

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("keys", [(), ("?",), ("ctrl+p",)], ids=["panes", "help", "palette"])
async def test_a_toast_keeps_its_wide_characters_over_the_edges_beneath_it(demo, keys):
    words = "请设置汇率" * 7 + "请设置"
    async with running(demo, (120, 32)) as screen:
        await screen.settled()
        await screen.press(*keys)
        for shift in ("", "."):  # one of which has a character astride each edge
            screen.app.notify(f"<{words}>{shift}", timeout=600)
        await screen.until(lambda: screen.text.count("置>") == 2, "both toasts")
        assert screen.text.count(f"<{words}>") == 2
        assert {strip.cell_length for strip in screen.app.screen._compositor.render_strips()} == {120}
