import pytest

from dshw_tui.demo.stories import bash, edit, read
from tests.support import planted
from tests.support.logs import put, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


@pytest.fixture
def rivals(home):
    for name, ago_ms, fix, outcome in (("Hasty", 60_000, "y", "1 failed"), ("Careful", 90_000, "z", "2 passed")):
        log = writer(name, ago_ms=ago_ms)
        log.title(name)
        log.turn("Fix it.")
        for call in (read("a.py", "x"), edit("a.py", "x", "x", fix), read("b.py", ""), bash("pytest", outcome, 50)):
            log.step("", call)
        log.step("Done.")
        log.save(home)
    return home


def row(screen):
    return next(line for line in screen.lines if "▌" in line)


async def test_it_opens_where_they_part_and_leads_to_rows_files_and_the_judge(rivals):
    async with running(rivals) as screen:
        await screen.settled()
        await screen.press("m", "j", "c")
        await screen.sees("They part at step 1.2: the same tools get different", "new_string: y", "new_string: z")
        assert "arguments" in row(screen)
        await screen.press("n")
        await screen.sees("→ 1 failed", "→ 2 passed")
        await screen.press("B")
        await screen.sees("2 Trace  Careful")
        await screen.until(lambda: screen.row.step == 4, "its step")

        await screen.press("escape")
        await screen.sees("Compare", "→ 1 failed")
        await screen.press("]")
        await screen.sees("[Files: 1]", "differ", "+y", "+z", "Snapshots record it")
        await screen.press("enter", "escape", "]")
        await screen.sees("[Steps]", "→ 1 failed")
        await screen.press("c")
        await screen.sees("No judge is set up")


async def test_hostile_text_on_a_small_screen_and_a_log_that_cannot_be_read(home):
    planted.hostile(home)
    log = writer("plain", ago_ms=7_200_000)
    log.turn("Hello.")
    log.save(home)
    async with running(home, size=(80, 24)) as screen:
        await screen.settled()
        await screen.press("1", "m", "j", "c")
        await screen.sees("They part at turn 1", "</script>")
        await screen.press("j", "B")
        await screen.sees("Only the other run has this")
        await screen.press("]", "enter", "G", "escape", "escape")
        put(home, log, b"")
        await screen.press("c")
        await screen.sees("The log file is empty")
        await screen.press("n", "]", "A", "enter", "J")
