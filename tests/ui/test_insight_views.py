"""Usage, findings, the context and changes, driven by keys."""

import csv

import pytest

from dshw.sessions.dsh.writer import frame
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, NOW_MS, append, simple, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("size", [(80, 24), (160, 45)])
async def test_cost_a_miss_a_request_and_changes_are_each_a_key_or_two_away(demo, size):
    questions = [
        ("u", ["Usage  $0.07", "2026-12-18", "Total"]),
        ("!", ["the tool list changed", "$0.0038 more than if", '+ "name": "mcp__members__lookup"']),
        ("D", ["library/fines.py", "+    if late <= GRACE_DAYS:", "user approved", "leaves no diff in the log"]),
        ("2r", ["[Request]", "rebuilt from the log", "0 system"]),
    ]
    async with running(demo, size) as screen:
        await screen.settled()
        for keys, answer in questions:
            await screen.press(*keys)
            await screen.sees(*answer)
            await screen.press("escape")


async def test_a_finding_leads_to_its_row_and_back(home):
    stories.loop(NOW_MS).save(home)
    async with running(home) as screen:
        await screen.sees("! 2 findings", "loop ×8")
        await screen.press("!", "j")
        await screen.sees("no answer from /dev/ttyUSB0")
        await screen.press("enter")
        await screen.sees("▌    ✗ bash", "bash was called 8 times")
        assert (screen.row.name, screen.row.step) == ("bash", 1)
        await screen.press("escape")
        await screen.sees("Findings", "▌✗ loop")
        await screen.press("escape", "escape")
        await screen.until(lambda: screen.app.picker.has_focus_within)


async def test_the_context_chart_leads_to_a_request_after_compaction(home):
    stories.daily_report(NOW_MS).save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("C")
        await screen.sees("48k 100%", "▾ compacted", "readings/day-7.csv")
        await screen.press(*"kkk")
        await screen.loses("readings/day-6.csv")
        await screen.press("enter")
        await screen.sees("[Request]", "step 6.1")
        await screen.press("enter")
        await screen.sees("1 user (compact-checkpoint)", "Five reports are written.")


async def test_a_subagents_command_leads_into_its_log_and_back(home):
    parent, *others = stories.review_with_subagents(NOW_MS)
    for log in others:
        log.save(home)
    async with running(home, source=parent.save(home).parent) as screen:
        await screen.settled()
        await screen.press("D")
        await screen.sees("exit 2", "↳ Check the migration: ./migrate down", "0007 has no down step")
        await screen.press("enter")
        await screen.sees("Trace  Check the migration", "[Output]")
        await screen.press("escape")
        await screen.sees("Changed and ran  Review the reservations", "./migrate down")


async def test_usage_leads_down_to_a_session_and_back_and_saves_csv(demo, tmp_path):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("u", "]")
        await screen.sees("[Model]", "deepseek-flash")
        await screen.press("j", "enter")
        await screen.sees("deepseek-flash ▸", "▌Read the roof sensor")
        assert "Fix the overdue fine" not in screen.text
        await screen.press("enter")
        await screen.sees("Trace  Read the roof sensor")
        await screen.press("escape")
        await screen.sees("deepseek-flash ▸", "▌Read the roof sensor")
        await screen.press("escape")
        await screen.sees("▌deepseek-flash")
        await screen.press("[", "a", "a")
        await screen.sees("7 days", "2026-12-12")
        await screen.loses("2026-12-10")
        await screen.press("d", "ctrl+u", *"soon", "enter")
        await screen.until(lambda: any("as a day" in toast for toast in screen.toasts))
        await screen.press("d", "ctrl+u", *"2026-12-05", "enter")
        await screen.sees("requests: 2")
        await screen.press("d", "ctrl+u", *"2026-12-05..2026-12-06", "enter")
        await screen.sees("requests: 4")
        for said in ("Saved to", "exists"):
            await screen.press("e", "enter")
            await screen.until(lambda said=said: any(said in toast for toast in screen.toasts))
    with (tmp_path / "user" / "dshw-usage-by-day.csv").open(encoding="utf-8-sig") as file:
        assert [row["key"] for row in csv.DictReader(file)] == ["2026-12-05", "2026-12-06"]


async def test_a_loop_shows_as_it_begins_in_the_picker_and_in_open_views(home):
    log = writer()
    log.turn("Wait for it.")
    path = log.save(home)

    def call(command, times=1):
        written = len(log.records)
        for _ in range(times):
            log.step("", stories.bash(command, "not yet", 5))
        append(path, frame(log.records[written:]))

    with (path.parent / "session.lock").open("w"):
        async with running(home) as screen:
            await screen.settled()
            await screen.press("!")
            await screen.sees("Nothing stands out")
            call("./status", 4)
            await screen.sees("bash was called 4 times")
            await screen.press("escape")
            await screen.sees("↻ looping")
            call("./fix")
            await screen.loses("↻ looping")
            for key, command, shown in (("D", "./more", "./more"), ("u", "./last", "requests: 7")):
                await screen.press(key)
                await screen.sees("Commands: 5" if key == "D" else "requests: 6")
                call(command)
                await screen.sees(shown)
                await screen.press("escape")


async def test_views_with_nothing_to_show_say_why_and_take_every_key(home):
    async with running(home, (80, 24)) as screen:
        await screen.sees("No sessions found")
        for key in "!DCu":
            await screen.press(key)
            await screen.sees("There is no usage in" if key == "u" else "no session to look at")
            await screen.press("j", "enter", "y", "J", "$", "]", "?", "escape", "escape")
        simple().save(home).write_bytes(b"")
        await screen.settled()
        for key in "!D":
            await screen.press(key)
            await screen.sees("empty")
            await screen.press("escape")
        assert len(screen.app.screen_stack) == 1


async def test_hostile_text_stays_text_at_any_size(home, write_config):
    write_config("glyphs: ascii")
    log = writer(model=HOSTILE)
    log.title(HOSTILE)
    log.turn(HOSTILE)
    for _ in range(4):
        log.step(HOSTILE, Call("bash", {"command": HOSTILE}), Call("write", {"file_path": HOSTILE, "content": HOSTILE}))
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        for keys in ("!", "D", "C", "u]", "2r"):
            await screen.press(*keys)
            await screen.sees("[/a/b]")
            await screen.pilot.resize_terminal(20, 6)
            await screen.pilot.resize_terminal(140, 42)
            await screen.sees("[/a/b]")
            assert not set(screen.text) & set("\x1b\x07\x00▓▒░█▇↑")
            await screen.press("escape")
        assert screen.app.is_running


async def test_long_findings_wrap_beside_their_label_and_large_items_leave_no_blank_lines(home):
    stories.daily_report(NOW_MS).save(home)
    async with running(home, (80, 40)) as screen:
        await screen.settled()
        await screen.press("2", "g")
        await screen.sees("The cache missed 13,781")
        rows = screen.text.splitlines()
        at = next(index for index, row in enumerate(rows) if "The cache missed 13,781" in row)
        assert rows[at + 1].index("nothing changed") >= rows[at].index("The cache")
        await screen.press("C")
        await screen.sees("tool subagent")
        rows = screen.text.splitlines()
        assert "tool edit" in rows[next(index for index, row in enumerate(rows) if "tool subagent" in row) + 1]
