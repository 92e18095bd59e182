"""The app, driven by keys and clicks."""

import re
import shutil

import pytest
from textual import events
from textual.events import Paste
from textual.geometry import Size
from textual.worker import WorkerFailed

from dshw.sessions.dsh.writer import frame
from dshw_tui.demo import stories
from dshw_tui.demo.writer import Call
from dshw_tui.keys import ACTIONS
from tests.support.logs import HOSTILE, NOW_MS, append, framed, put, simple, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio


def long_run(steps):
    log = writer("long")
    log.turn("Read everything")
    for number in range(steps):
        log.step("", Call("read", {"file_path": f"file{number}.py"}))
    return log


def bar_of(screen, label):
    line = next(line for line in screen.lines if label in line and re.search("[▆▇]", line))
    return line.index("▆"), line.count("▆")


async def open_story(screen, words):
    await screen.settled()
    await screen.press("1", "/")
    await screen.type(words)
    await screen.press("enter")
    await screen.until(lambda: (outline := screen.app.trace.waterfall.outline) and words in outline.trace.session.name)
    await screen.press("2")
    await screen.settled()


async def test_it_starts_on_the_latest_session_of_the_current_folder(demo, tmp_path):
    simple("mine", cwd=str(tmp_path / "user"), ago_ms=10**9).save(demo)
    async with running(demo) as screen:
        await screen.sees("Trace  Title of mine", "▌✓ Title of mine", "exit 2")


async def test_a_failed_run_opens_on_its_cause(home):
    stories.loop(NOW_MS).save(home)
    async with running(home, (80, 24)) as screen:
        await screen.sees("[2 Trace]", "402 QUOTA", "The account has no credit left")


async def test_with_no_home_it_says_where_it_looked_and_offers_the_demo(tmp_path):
    async with running(tmp_path / "nowhere", (80, 24)) as screen:
        await screen.sees("No sessions found", "Look around the demo")
        await screen.sees_wrapped(str(tmp_path / "nowhere"))
        await screen.press("n", "1", "l", "s", "y", "enter")
        await screen.until(lambda: screen.app.return_value == "demo")


async def test_the_picker_filters_and_sorts(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("/")
        await screen.type("is:failed")
        await screen.sees("1 of 10", "Trace  Read the roof sensor")
        await screen.type("x")
        await screen.sees("is: takes one of")
        await screen.press("escape", "/")
        await screen.type("zzz")
        await screen.sees("No session matches")
        await screen.press("enter", "escape", "s", "g", "j")  # past the pinned run
        await screen.sees("by cost", "Trace  Daily weather report")


async def test_the_picker_leads_to_sessions_in_trouble_and_the_footer_counts_those_that_wait(demo):
    async with running(demo, (80, 24)) as screen:
        await screen.sees("^n ◆1", "6 Capabilities")
        await screen.until(lambda: not screen.app.picker.is_examining, "the marks")
        await screen.press("1")
        states = []
        for key in "nnnnN":
            await screen.press(key)
            states.append(screen.app.picker.selected.status)
        assert states == ["waiting", "failed", "stopped", "waiting", "stopped"]


async def test_a_fork_is_listed_in_its_parents_summary_and_compared_with_it(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("j")
        await screen.sees("Fork           What if we keep the column? · ✓ done")
        await screen.press("j", "j", "j", "c")
        await screen.sees("They part at turn 4")
        await screen.press("e")
        await screen.sees("Export  What if we keep the column?")


async def test_problems_folding_filtering_and_finding(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("2", "H")
        await screen.sees("▸ turn 1", "✗3")
        await screen.loses("bash pytest")
        visited = []
        for _ in range(4):
            await screen.press("n")
            visited.append(screen.row.name)
        assert visited == ["bash", "attempt", "bash", "bash"]
        await screen.sees("assert 50 == 0", "▸ turn 2")
        await screen.press("h", "h")
        await screen.sees("▸ 1 model")
        await screen.press("L", "/")
        await screen.type("tool:edit path:*.py guard:allow")
        await screen.press("enter")
        await screen.loses("grep")
        await screen.until(lambda: screen.row.name == "edit", "the calls to be read")
        await screen.press("escape", "f")
        await screen.type("pytest")
        await screen.press("enter")
        await screen.sees("pytest: 3 found", "grep")
        await screen.press(";")
        assert screen.row.detail == "pytest"
        await screen.press(".")
        await screen.sees("request/header")


async def test_zooming_and_panning(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("2", "n")
        _, cells = bar_of(screen, "bash pytest")
        await screen.press("+", "+")
        await screen.sees("zoomed")
        start, zoomed_cells = bar_of(screen, "bash pytest")
        assert zoomed_cells >= 3 * cells
        await screen.press(">")
        await screen.until(lambda: bar_of(screen, "bash pytest")[0] < start)
        await screen.press("=")
        await screen.until(lambda: bar_of(screen, "bash pytest")[1] == cells)


async def test_the_axis_fits_the_rows_in_view_of_a_long_run(home):
    long_run(400).save(home)
    async with running(home) as screen:
        await screen.sees("file399.py")
        assert bar_of(screen, "file399.py")[0] - bar_of(screen, "file394.py")[0] > 10
        await screen.press("2", "=")
        await screen.sees("whole session")
        assert bar_of(screen, "file399.py")[0] - bar_of(screen, "file394.py")[0] <= 1


async def test_entering_a_subagent_and_coming_back(demo):
    async with running(demo) as screen:
        await open_story(screen, "reservations")
        await screen.sees("with subagents")
        await screen.press("f")
        await screen.type("migration")
        await screen.press("enter", "enter")
        await screen.sees("branch ▸ Check the migration", "./migrate down")
        await screen.press("escape")
        await screen.loses("./migrate down")
        await screen.settled()
        assert screen.row.detail == "Check the migration"


async def test_the_inspectors_tabs(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("2", "j", "j")
        await screen.sees("first token after", "off-peak rate", "× $0.66/M")
        await screen.press("]")
        await screen.sees("[Input]", "You are a careful coding agent")
        await screen.press("]")
        await screen.sees("Reasoning", "A failing test would be the best start.", "Calls bash")
        await screen.press("]")
        await screen.sees("[Request]", "step 1.1", "rebuilt from the log")
        await screen.press("]")
        await screen.sees('"type": "step/start"')
        await screen.press("[", "[", "[", "f", *"edit", "enter")
        await screen.sees("-late < GRACE_DAYS", "+late <= GRACE_DAYS")
        y = next(y for y, line in enumerate(screen.lines) if "[Input]" in line)
        await screen.pilot.click(offset=(screen.lines[y].index("Output") + 1, y))
        await screen.sees("[Output]", "+    if late <= GRACE_DAYS:")


async def test_large_output_scrolls_and_is_saved_and_copied_whole(home, tmp_path):
    output = "".join(f"line {number}\n" for number in range(20_000)) + "=" * 50_000 + "\x1b[31m the end"
    log = writer()
    log.turn("Go")
    log.step("", Call("bash", {"command": "spew"}, output, error="TOO_MUCH"))
    log.save(home)
    async with running(home) as screen:
        await screen.settled()
        await screen.press("2", "f", *"spew", "enter", "]", "]", "enter")
        await screen.sees("line 0")
        await screen.press("G")
        await screen.sees("the end")
        await screen.press("y")
        await screen.until(lambda: screen.toasts)
        assert (screen.app.clipboard, "Copied" in screen.toasts[0]) == (output, False)
        for said in ("Saved to", "File exists"):
            await screen.press("w", "enter")
            await screen.until(lambda said=said: said in screen.toasts[-1])
    (saved,) = (tmp_path / "user").glob("dshw-*-output.txt")
    assert saved.read_text() == output


async def test_a_crash_prints_no_text_from_the_log(demo, monkeypatch, capfd):
    def crash(document, outline, *_):
        raise RuntimeError(len(outline.trace.session.name))

    monkeypatch.setattr("dshw_tui.trace.text.summary._add_session", crash)
    with pytest.raises(WorkerFailed):
        async with running(demo) as screen:
            await screen.until(lambda: screen.app.return_code == 1)
    report = capfd.readouterr().err
    assert ("RuntimeError" in report, "overdue" in report) == (True, False)


async def test_it_starts_in_a_folder_that_has_been_deleted(demo, tmp_path):
    (tmp_path / "user").rmdir()
    async with running(demo) as screen:
        await screen.sees("Trace  Fix the overdue fine")


async def test_a_missing_pager_is_named(demo, monkeypatch):
    monkeypatch.setenv("PAGER", "no-such-pager -R")
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("2", "|")
        await screen.sees("There is no program no-such-pager")


async def test_following_pauses_when_scrolled_up_and_survives_deletion(home):
    log = long_run(30)
    path = log.save(home)

    def add(name):
        written = len(log.records)
        log.step("", Call("read", {"file_path": name}))
        append(path, frame(log.records[written:]))

    with (path.parent / "session.lock").open("w"):
        async with running(home) as screen:
            await screen.sees("file29.py", "following")
            add("first-new.py")
            await screen.sees("first-new.py")
            await screen.press("2", "k")
            await screen.sees("not following")
            add("second-new.py")
            await screen.until(lambda: screen.app.trace.waterfall.outline.trace.session.steps == 32)
            assert screen.row.step == 31
            await screen.press("F")
            await screen.sees("following", "second-new.py")
            simple("newcomer", ago_ms=0).save(home)
            await screen.sees("Title of newcomer", "Trace  Read everything")
            shutil.rmtree(path.parent)
            await screen.sees("has been deleted", "second-new.py")


async def test_an_open_call_ages(demo):
    now = [NOW_MS / 1000]
    async with running(demo, clock=lambda: now[0]) as screen:
        await open_story(screen, "logger")
        await screen.sees("3m58s+")
        now[0] += 3600
        await screen.sees("1h03m+")


async def test_damage_is_explained(home):
    log = simple()
    put(home, log, framed(log.records[:9]) + b"rubbish" + framed(log.records[9:]))
    put(home, writer("empty", cwd="/other"), b"")
    async with running(home, source=log.folder(home)) as screen:
        await screen.sees("damage This session needs `dshw repair`", "7 bytes", "totals may be short", "≥$")
        await screen.press("1", "k")
        await screen.sees("! unreadable", "The log file is empty.")


async def test_hostile_text_goes_through_every_widget(home, write_config):
    write_config("bell: true")
    log = writer(cwd=HOSTILE[:40], model=HOSTILE)
    log.title(HOSTILE)
    log.turn(HOSTILE)
    child = log.subagent(HOSTILE)
    log.step(
        HOSTILE,
        Call(HOSTILE, {"command": HOSTILE, HOSTILE: HOSTILE}, HOSTILE, error=HOSTILE, approval=(5, HOSTILE)),
        stories.edit(HOSTILE, HOSTILE, "x", HOSTILE),
        Call("subagent", {"description": HOSTILE}, f"started subagent {child.id}"),
        think=HOSTILE,
    )
    log.emit(HOSTILE, {HOSTILE: HOSTILE})
    log.begin_step()
    log.fail({"message": HOSTILE, "code": HOSTILE})
    child.save(home)
    path = log.save(home)

    async def check():
        await screen.settled()
        assert not set(screen.text) & set("\x1b\x07\x00\x9b\u202e\ud83d\r")
        assert {strip.cell_length for strip in screen.app.screen._compositor.render_strips()} == {140}

    async with running(home) as screen:
        await screen.sees("Trace  [/a/b] [bold]x[/] [b + [Warning] {0} {x} $name")
        await screen.press("2", "g")
        for _ in range(screen.app.trace.waterfall.length):
            for _ in "tabs":
                await screen.press("]")
                await check()
            await screen.press("y", "j")
        for keys in (["/"], ["f"], ["w", "ctrl+u", "/", "/"], ["1", "/"]):
            await screen.press(*keys)
            await screen.type("[/a] [b + is:{x}")
            await check()
            await screen.press("enter")
        await screen.press("escape", "2", "escape", "f", *"kind:subagent", "enter", "enter")
        await check()
        written = len(log.records)
        log.turn("Once more")
        log.step("Done.")
        append(path, frame(log.records[written:]))
        await screen.until(lambda: any("[/a/b]" in toast for toast in screen.toasts))
        await screen.press("ctrl+p", *"[/a]")
        await screen.sees("[/a]", "No matches found")
        assert screen.app.is_running


async def test_pasted_escape_sequences_never_reach_the_terminal(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("/")
        screen.app.post_message(Paste("\x1b[31mred\x1b[0m\x1b[2J"))
        await screen.sees("/ red␛[2J")


async def test_help_palette_and_remapped_keys(demo, write_config):
    write_config("keys: {next: e}")
    async with running(demo) as screen:
        await screen.settled()
        await screen.sees("e trouble")
        await screen.press("?")
        await screen.sees("Help: Sessions", "Sort by time")
        await screen.press("G")
        await screen.sees("since:2h")
        await screen.press("escape", "2", "n")
        assert screen.row.kind == "session"
        await screen.press("e")
        assert screen.row.name == "bash"
        await screen.press("1", "ctrl+p")
        await screen.type("fold every turn")
        await screen.loses("Sort by time")
        await screen.sees("fold every turn", "Fold every turn")
        await screen.press("enter")
        await screen.sees("▸ turn 1")


async def test_enter_in_the_palette_runs_nothing_that_only_an_earlier_text_matched(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.press("ctrl+p")
        await screen.sees("Sort by time")
        screen.burst(*"findingz", "enter")
        await screen.sees("No matches found")
        await screen.press("backspace", "enter")
        await screen.sees("Findings  Fix the overdue fine")


async def test_a_burst_edits_a_prompt_and_the_palette_in_the_order_it_was_typed(demo):
    async with running(demo) as screen:
        await screen.settled()
        screen.burst("1", "/", *"junk", "ctrl+u", *"vrduq", "backspace", "e", "home", "o", "right", "e", "enter")
        await screen.sees("Sessions  / overdue ")
        await screen.press("ctrl+p")
        await screen.sees("Sort by time")
        screen.burst(*"findinz", "backspace", *"gs", "enter")
        await screen.sees("Findings  Fix the overdue fine")


@pytest.mark.parametrize("empty", [False, True])
async def test_every_action_can_be_run(demo, home, empty):
    async with running(home if empty else demo) as screen:
        await (screen.sees("is shown here") if empty else screen.settled())
        for action in ACTIONS:
            if action.verb != "quit" and not (empty and action[:2] == ("sessions", "open")):  # which leave
                screen.app.dispatcher.perform(action)
                await screen.press("escape")
        await screen.press("1")
        await screen.sees("1 Sessions")
        assert screen.app.is_running


async def test_the_start_waits_for_no_timer(home, monkeypatch):
    for name in ("_FIRST_PAINT_DELAY_S", "_FIRST_TRACE_WAIT_S"):
        monkeypatch.setattr(f"dshw_tui.app.{name}", 3600)
    stories.fix_a_test(NOW_MS).save(home)
    async with running(home, (160, 45)) as screen:
        await screen.until(lambda: screen.app.has_started)
        await screen.sees("Own cost")


async def test_a_resize_while_painting_is_held_does_not_hang(home):
    async with running(home) as screen:
        await screen.sees("is shown here")
        app = screen.app
        with app.screen.unpainted():  # as at the start, when a tiling window manager resizes the terminal
            for size in (Size(90, 30), app.size):
                app.screen.post_message(events.Resize(size, size))
                app.screen.call_later(app.screen.refresh)  # or Textual would merge the two
            await screen.pilot.pause()
        await screen.sees("is shown here")
        assert app.screen.size == app.size


async def test_the_layout_follows_a_resize_and_the_mouse_works(demo):
    async with running(demo) as screen:
        await screen.settled()
        await screen.pilot.click(offset=(10, 8))
        await screen.sees("Trace  Review the reservations")
        await screen.pilot.resize_terminal(80, 24)
        await screen.sees("[1 Sessions]")
        await screen.loses("turn 1")
        await screen.pilot.click(offset=(18, 0))
        await screen.sees("[2 Trace]", "▾ turn 1")
        y = next(y for y, line in enumerate(screen.lines) if "▾ turn 1" in line)
        await screen.pilot.click(offset=(screen.lines[y].index("▾"), y))
        await screen.sees("▸ turn 1")
        await screen.press("enter")
        await screen.loses("▸ turn 1")
        await screen.press("escape")
        await screen.pilot.resize_terminal(180, 50)
        await screen.sees("lending-library", "▸ turn 1")
        await screen.press("z")
        await screen.loses("lending-library  ")


async def test_ascii_glyphs_reach_every_part_of_the_screen(home, write_config):
    write_config("glyphs: ascii")
    stories.fix_a_test(NOW_MS).save(home)
    async with running(home, (120, 30)) as screen:
        await screen.settled()
        for keys in ([], ["2", "G", "+"], ["?"], ["G"], ["escape", "b"], ["ctrl+p"]):
            await screen.press(*keys)
            await screen.pilot.pause(0.2)
            assert {character for character in screen.text if not character.isascii()} == set()
