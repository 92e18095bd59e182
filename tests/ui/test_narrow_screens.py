"""What matters in a row or a report is still there to read at 80 columns."""

import pytest

from dshw_tui.demo.writer import Call
from dshw_tui.text.calls import in_workspace
from dshw_tui.text.lines import text_of, wrap_hanging
from tests.support.logs import simple, writer
from tests.support.screen import running

DEEP = "/home/someone/projects/customers/northwind/services/billing-and-ledger"


@pytest.mark.parametrize(
    ("tool", "detail", "workspace", "shown"),
    [
        ("read", "/w/shop/src/a.py", "/w/shop", "src/a.py"),
        ("edit", "C:\\shop\\a.py", "C:\\shop\\", "a.py"),
        ("read", "/w/shop-old/a.py", "/w/shop", "/w/shop-old/a.py"),
        ("read", "/backup/w/shop/a.py", "/w/shop", "/backup/w/shop/a.py"),
        ("read", "/w/shop/", "/w/shop", "/w/shop/"),
        ("read", "/etc/hosts", "/", "/etc/hosts"),
        ("read", "/etc/hosts", None, "/etc/hosts"),
        ("bash", "/w/shop/run.sh", "/w/shop", "/w/shop/run.sh"),
    ],
)
def test_a_file_of_the_workspace_is_named_from_there(tool, detail, workspace, shown):
    assert in_workspace(tool, detail, workspace) == shown


@pytest.mark.parametrize(
    ("line", "rows"),
    [
        ([("one two three four five six", "plain")], ["one two three four", "five six"]),
        ([("! one two three four five", "warn")], ["! one two three four", "  five"]),
        ([("    one two three four", "plain")], ["    one two three", "    four"]),
        ([("  Time  ", "dim"), ("one two three four", "plain")], ["  Time  one two", "        three four"]),
    ],
)
def test_a_wrapped_item_stays_beside_its_mark(line, rows):
    assert [text_of(row).rstrip() for row in wrap_hanging(line, 21)] == rows


@pytest.mark.anyio
async def test_a_deep_workspace_does_not_hide_the_file_and_n_finds_a_claim_where_no_step_failed(home):
    for name in ("one", "two"):
        log = writer(name, cwd=DEEP)
        log.turn("Fix it.")
        log.step("", Call("write", {"file_path": f"{DEEP}/tax.py", "content": "x = 1"}, "Written."))
        log.step("All tests pass now.")
        log.save(home)
    async with running(home, (80, 24)) as screen:
        await screen.press("2")
        await screen.sees("write tax.py", "1 finding")
        await screen.press("n")
        assert (screen.row.step, screen.toasts) == (2, [])
        await screen.press("V")
        await screen.sees("write  tax.py")
        await screen.press("escape", "1", "g", "m", "G", "m", "c")
        await screen.sees("Compare", "write tax.py")


@pytest.mark.anyio
async def test_a_failed_command_shows_its_own_last_words_and_a_fork_all_of_its_warning(home):
    simple().save(home)
    async with running(home, (80, 24)) as screen:
        await screen.press("2")
        await screen.sees("make")
        await screen.press("V")
        await screen.sees("exit 2", "no rule")
        assert "[exit code" not in screen.text
        await screen.press("escape", "G", "Y")
        await screen.sees("^o sets up snapshots.")


@pytest.mark.anyio
async def test_an_error_code_takes_the_room_that_the_axis_leaves(home):
    log = writer()
    log.turn("Fix it.")
    log.step("", Call("edit", {"file_path": "a.py"}, "Error: not found", error="FS_EDIT_NOT_FOUND"))
    log.step("I could not.")
    log.save(home)
    async with running(home, (80, 24)) as screen:
        await screen.press("2")
        await screen.until(lambda: any("edit a.py" in line and "FS_EDIT_NOT_FOUND" in line for line in screen.lines))
