import pytest
from textual.events import Paste

from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call
from dshw_tui.transcript.screen import TranscriptView
from tests.support.logs import HOSTILE, append, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


def steps(count):
    log = writer()
    log.turn("Take some steps.")
    for number in range(1, count + 1):
        call = Call("bash", {"command": f"make part{number}"}, f"built {number}.\n" + "[exit code: 2]" * (number == 9))
        log.step(f"Now **part {number}**.", call, think=f"Plain start.\n{'filler ' * 40}\nThen wombat{number}.")
    log.step("All built.")
    return log


async def enter(screen, key, text):
    await screen.press(key)
    screen.app.post_message(Paste(text))
    await screen.pilot.pause()
    await screen.press("enter")


async def press(screen, *keys):
    for key in keys:
        await screen.press(key)
        if isinstance(view := screen.app.screen, TranscriptView):
            await screen.until(lambda: view.text.is_current, "the transcript")
        await screen.pilot.pause()


def at_cursor(screen):
    return next(line for line in screen.lines if "▌" in line)


async def test_it_opens_on_the_step_and_leads_back_to_the_one_that_was_read(home):
    async with running(home, (80, 24), source=steps(16).save(home)) as screen:
        await screen.settled()
        await press(screen, "n", "V")
        assert "make part9" in at_cursor(screen)
        await screen.sees("Now part 9.", "✗ ▸ bash", "exit 2", "built 9.")
        assert "built 10." not in screen.text
        assert "wombat" not in screen.text
        await press(screen, "j", "j", "j", "j", "space")
        await screen.sees("Then wombat10.")
        await press(screen, "V")
        assert (screen.row.kind, screen.row.step) == ("model", 10)

        await press(screen, "V", "g")
        seen = screen.text
        while "All built." not in seen:
            await press(screen, "pagedown")
            seen += screen.text
        assert all(f"Now part {number}." in seen for number in range(1, 17))
        await press(screen, "n")
        assert "make part9" in at_cursor(screen)


async def test_a_search_unfolds_each_match_in_turn(home):
    async with running(home, (80, 24), source=steps(30).save(home)) as screen:
        await screen.settled()
        await press(screen, "V")
        await enter(screen, "/", "WOMBAT2")
        await screen.sees("WOMBAT2: 11 found", "Then wombat2.")
        await press(screen, "n")
        assert "Then wombat20." in at_cursor(screen)
        await press(screen, ",", ",")
        assert "Then wombat29." in at_cursor(screen)
        await press(screen, "escape")
        await screen.loses("found")
        assert "Then wombat29." in at_cursor(screen)


async def test_the_waterfall_finds_and_filters_by_the_full_text(home):
    async with running(home, (120, 32), source=steps(12).save(home)) as screen:
        await screen.settled()
        await enter(screen, "/", "wombat7")
        await screen.sees("7 model Then wombat7.")
        assert (screen.row.step, screen.app.trace.waterfall.length) == (7, 3)
        await screen.press("enter")
        await screen.sees("[Output]")
        await screen.press("escape", "escape")
        await enter(screen, "f", '"built 11"')
        await screen.until(lambda: screen.row.detail == "make part11", "the call with that output")


async def test_it_follows_a_live_run_until_the_user_scrolls_up(home):
    log = writer(ago_ms=1000)
    log.turn("Go on.")
    log.step("Step one.", Call("read", {}, "x"))
    path = log.save(home)

    def write(text):
        written = len(log.records)
        log.step(text, Call("read", {}, "x"))
        append(path, frame(log.records[written:]))

    with path.with_name("session.lock").open("w"):
        async with running(home, (80, 24), source=path) as screen:
            await screen.settled()
            await press(screen, "V")
            write("\n\n".join(f"Paragraph {number}." for number in range(40)))
            await screen.sees("Paragraph 39.", "─ following")
            await press(screen, "pageup")
            before, text = at_cursor(screen)[:40], screen.app.screen.text
            count = len(text.edition.passages)
            write("The newest step.")
            await screen.until(lambda: len(text.edition.passages) > count, "the new step")
            assert at_cursor(screen)[:40] == before
            await screen.sees("not following")
            await press(screen, "F")
            await screen.sees("The newest step.")


async def test_a_subagent_opens_in_place_and_its_row_can_be_reached(demo):
    async with running(demo, (100, 40), source=next(demo.glob("sessions/*/session-ac53*"))) as screen:
        await screen.settled()
        await screen.until(lambda: "subagent" in [row.span.kind for row in screen.app.trace.waterfall.outline.rows])
        await enter(screen, "f", "kind:subagent")
        await press(screen, "V", "enter")
        await screen.sees("│ ━━ turn 1", "Two reviewers are on it.")
        await press(screen, *"jjjjj")
        await screen.sees("Check the queue logic · step 1.1")
        await press(screen, "t")
        await screen.until(lambda: screen.app.trace.waterfall.outline and screen.row.kind == "model")
        assert screen.app.trace.waterfall.outline.trace.session.label == "Check the queue logic"


@pytest.mark.parametrize("filler", ["x" * 99 + "\n", "y" * 100], ids=["output", "line"])
async def test_four_megabytes_can_be_read_to_the_end(home, filler):
    log = writer()
    log.turn(HOSTILE)
    log.step(HOSTILE, Call("bash", {"command": "cat big"}, filler * 42_000 + " the-last-word"))
    async with running(home, (80, 24), source=log.save(home)) as screen:
        await screen.settled()
        await press(screen, "V", "G")
        assert not set(screen.text) & set("\x1b\x07\u202e")
        await press(screen, "L", "G")
        await screen.sees("the-last-word")
        await press(screen, "pageup")
        assert "the-last-word" not in screen.text
        assert filler[:20] in at_cursor(screen)


async def test_a_log_that_goes_away_is_said_so_and_a_message_is_saved_as_written(home, tmp_path):
    path = steps(3).save(home)
    async with running(home, (80, 24), source=path) as screen:
        await screen.settled()
        await press(screen, "j", "j", "V", "w")
        screen.app.screen.prompt.query_one("Input").value = str(tmp_path / "answer.md")
        await press(screen, "enter")
        await screen.until(lambda: screen.toasts)
        assert (tmp_path / "answer.md").read_text() == "Now **part 1**."
        path.unlink()
        await press(screen, "space")
        await screen.sees("The log cannot be read", "The log has been deleted.")
