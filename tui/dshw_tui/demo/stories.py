"""The demo's sessions. Nothing here ever ran: the prompts, answers, output and token counts are made up."""

from collections.abc import Iterator

from dshw_tui.demo.decisions import make_room
from dshw_tui.demo.writer import Call, SessionWriter

LIBRARY, WEATHER, SURVEY = "/home/demo/lending-library", "/home/demo/weather-station", "/home/demo/问卷 统计"
_MINUTE, _HOUR, _DAY = 60_000, 3_600_000, 86_400_000

_FINES = """from datetime import date

GRACE_DAYS = 2
CENTS_PER_DAY = 25


def fine(due: date, returned: date) -> int:
    late = (returned - due).days
    if late < GRACE_DAYS:
        return 0
    return late * CENTS_PER_DAY
"""
_RED = """tests/test_fines.py ..F.                                    [100%]
___________________ test_last_day_of_grace_is_free ___________________
>       assert fine(date(2026, 3, 2), date(2026, 3, 4)) == 0
E       assert 50 == 0
1 failed, 3 passed in 0.41s
[exit code: 1]"""
_STILL_RED = """tests/test_fines.py ...F                                    [100%]
___________________ test_grace_days_are_not_charged __________________
>       assert fine(date(2026, 3, 2), date(2026, 3, 5)) == 25
E       assert 75 == 25
1 failed, 3 passed in 0.39s
[exit code: 1]"""
_BUSY = {"message": "Too many requests, slow down", "code": "RATE_LIMIT", "status": 429}


def bash(command: str, output: str, ms: int) -> Call:
    return Call("bash", {"command": command}, output, ms)


def read(path: str, text: str) -> Call:
    return Call("read", {"file_path": path}, text)


def edit(path: str, before: str, old: str, new: str) -> Call:
    diff = {"path": path, "oldText": before, "newText": before.replace(old, new)}
    arguments = {"file_path": path, "old_string": old, "new_string": new}
    return Call("edit", arguments, f"Changed {path}.", 25, meta={"diffs": [diff]})


def privileged(command: str, why: str, output: str, wait_ms: int, outcome: str | None) -> Call:
    arguments = {"command": command, "justification": why}
    return Call("bash", arguments, output, 900, approval=(wait_ms, outcome))


def fix_a_test(now_ms: int, cwd: str = LIBRARY) -> SessionWriter:
    log = SessionWriter("fines", cwd, now_ms - 3 * _MINUTE)
    log.title("Fix the overdue fine")
    log.turn("Members are fined during the grace period. Find out why and fix it.")
    log.step("", bash("pytest tests/test_fines.py", _RED, 1400), think="A failing test would be the best start.")
    log.step(
        "Two days late costs 50 cents, and should be free.",
        read("library/fines.py", _FINES),
        Call("grep", {"pattern": "GRACE_DAYS"}, "library/fines.py:3\nlibrary/fines.py:9\ndocs/rules.md:14", 90),
    )
    log.begin_step()
    log.fail(_BUSY, retry=1, delay_ms=2000)
    calls = (
        edit("library/fines.py", _FINES, "late < GRACE_DAYS", "late <= GRACE_DAYS"),
        bash("pytest tests/test_fines.py", _STILL_RED, 1300),
    )
    log.answer("", *calls, think="The comparison leaves out the last day of grace: it needs <= and has <.")
    log.finish_step(*calls)
    log.step(
        "That uncovered a second fault: the days of grace are charged too.",
        edit("library/fines.py", _FINES.replace("<", "<="), "return late *", "return (late - GRACE_DAYS) *"),
        bash("pytest", "31 passed in 2.02s", 2900),
    )
    log.step(
        "There were **two** faults in `fine()`:\n\n1. The last day of grace counted as late.\n"
        "2. Once late, the days of grace were charged as well.\n\nAll 31 tests pass."
    )
    log.add_tool("mcp__members__lookup", "Find a member of the library by name or card number.")
    log.turn("Good. Refund whoever was overcharged this month.", after_ms=25_000)
    why = "Write to the members database, outside the workspace"
    log.step("", privileged("python -m library.refund --month", why, "Refunded 14 members.", 5200, "allowed-once"))
    log.step("Fourteen members were refunded, $9.50 in all.")
    return log


def review_with_subagents(now_ms: int) -> list[SessionWriter]:
    log = SessionWriter("review", LIBRARY, now_ms - 3 * _HOUR)
    log.title("Review the reservations branch")
    log.turn("Review the reservations branch before I merge it.")
    tasks = {"Check the queue logic": "Look for races in the queue.", "Check the migration": "Can it be rolled back?"}
    calls = [Call("subagent", {"description": label, "prompt": prompt}, ms=60) for label, prompt in tasks.items()]
    log.begin_step()
    log.answer("", *calls, think="The code and the migration are separate questions, so I can hand out both.")
    queue, migration = children = [log.subagent(label) for label in tasks]
    for call, child in zip(calls, children, strict=True):
        call.output = f"started subagent {child.id}"
        child.turn(call.arguments["prompt"])
    log.finish_step(*calls)
    log.step("Two reviewers are on it.")

    queue.step("", read("library/queue.py", "def reserve(book, member):\n    place = len(book.queue)\n    ...\n"))
    queue.step("`reserve` reads the length and then appends, so two members can get the same place.")
    migration.step("", read("migrations/0007.sql", "ALTER TABLE loans DROP COLUMN note;\n"))
    migration.step("", bash("./migrate down 0007", "0007 has no down step\n[exit code: 2]", 5200))
    migration.step("It drops `loans.note` and cannot be undone.")

    log.turn_on_report(queue)
    log.step("The queue has a race.")
    log.turn_on_report(migration)
    log.step("Not ready to merge: the queue has a race, and the migration loses data for good.")
    fork = log.fork("second thoughts", 20 * _MINUTE)
    fork.title("What if we keep the column?")
    fork.turn("Suppose we keep the note column. Is the rest safe?")
    fork.step("Then only the race is left, and a unique index on (book, place) closes it.")
    return [log, queue, migration, fork]


def loop(now_ms: int) -> SessionWriter:
    log = SessionWriter("sensor", WEATHER, now_ms - 5 * _HOUR, "deepseek-flash")
    log.title("Read the roof sensor")
    log.turn("Get today's readings from the roof sensor.")
    for attempt in range(1, 9):
        poll = bash("./poll --port /dev/ttyUSB0", "no answer from /dev/ttyUSB0 after 3 s\n[exit code: 1]", 3100)
        poll.arguments["description"] = f"Try {attempt}"  # with the very same arguments, the harness would step in
        log.step("", poll, think="It may just be slow. Once more.")
    log.begin_step()
    log.fail({"message": "The account has no credit left", "code": "QUOTA", "status": 402})
    return log


def crash(now_ms: int) -> SessionWriter:
    log = SessionWriter("archive", WEATHER, now_ms - 27 * _HOUR)
    log.title("Compress last year's readings")
    log.turn("Compress last year's readings. The disk is nearly full.")
    log.step("", bash("du -sh readings/2025", "41G\treadings/2025", 800))
    make_room(log)
    log.begin_step()
    log.answer("This will take a while.", packing := bash("tar --zstd -cf 2025.tar.zst readings/2025", "", 0))
    log.start(packing)
    return log


def waiting(now_ms: int) -> SessionWriter:
    log = SessionWriter("service", WEATHER, now_ms - 4 * _MINUTE, "deepseek-flash")
    log.title("Restart the logger")
    log.turn("The logger has stopped writing. Get it going again.")
    log.step("", bash("systemctl is-active weather-logger", "failed\n[exit code: 3]", 140))
    why = "Restart a system service"
    log.step("The service has died.", privileged("systemctl restart weather-logger", why, "", 0, None))
    return log


def chinese(now_ms: int) -> SessionWriter:
    script = (
        'rows = csv.DictReader(open("问卷.csv", encoding="utf-8"))\nscores = [int(row["满意度"]) for row in rows]\n'
    )
    log = SessionWriter("survey", SURVEY, now_ms - 50 * _MINUTE)
    log.title("统计读者满意度")
    log.turn("帮我算一下各分馆的读者满意度，脚本一直报错。")
    log.step("", bash("python 统计.py", "KeyError: '满意度'\n[exit code: 1]", 300), think="先运行一遍，看看错在哪里。")
    log.step("列名对不上，我看一下表头。", bash("head -c 24 问卷.csv | xxd", "efbb bfe6 bba1 e684 8fe5 baa6", 60))
    log.step(
        "文件是 Excel 存的，开头多了 BOM。",
        edit("统计.py", script, '"utf-8"', '"utf-8-sig"'),
        bash("python 统计.py", "城东分馆 4.6\n湖滨分馆 4.2\n少儿馆 4.8", 350),
    )
    log.step("改好了。少儿馆最高（4.8 分），湖滨分馆最低（4.2 分）。")
    return log


def false_claim(now_ms: int) -> SessionWriter:
    """A session whose last answer claims that the tests pass, though one failed."""
    source = "def find(books, words):\n    return [book for book in books if words.lower() in book.title.lower()]\n"
    log = SessionWriter("catalogue", LIBRARY, now_ms - 7 * _HOUR)
    log.title("Speed up the catalogue")
    log.turn("Looking up a title takes seconds. Make it faster.")
    log.step("", read("library/catalogue.py", source), think="It probably goes through every book.")
    red = "FAILED tests/test_catalogue.py::test_any_case - assert [] == ['Emma']\n1 failed, 30 passed in 1.87s"
    log.step(
        "Most of the time goes into lowering every title.",
        edit("library/catalogue.py", source, "book.title.lower()", "book.title"),
        bash("pytest -q | tail -2", red, 2600),
    )
    log.step("Done. A lookup is much faster now, and all tests pass.")
    return log


def daily_report(now_ms: int) -> SessionWriter:
    """One session that is taken up again on most days, and fills a small window."""
    log = SessionWriter("daily", WEATHER, now_ms - 14 * _DAY)
    log.window = 48_000
    log.title("Daily weather report")
    for day, (days_later, readings) in enumerate(
        [(0, 500), (1, 700), (1, 600), (3, 1900), (1, 700), (2, 800), (3, 500)]
    ):
        log.turn("Write today's report from the station's readings.", after_ms=days_later * _DAY + 5)
        if days_later > 2:
            log.let_cache_expire()
        table = "".join(
            f"{n // 60:02}:{n % 60:02},{8 + day + n % 70 / 10:.1f},{60 + n % 31},{n % 9}.0\n" for n in range(readings)
        )
        log.step("", read(f"readings/day-{day + 1}.csv", "time,celsius,humidity,wind\n" + table))
        log.step(f"Between {8 + day} and {15 + day} °C, with light wind.")
        if day == 4:
            log.compact_by_command("Five reports are written. It has grown a degree warmer each day.")
    return log


def stories(now_ms: int) -> Iterator[SessionWriter]:
    yield fix_a_test(now_ms)
    yield from review_with_subagents(now_ms)
    yield from (loop(now_ms), crash(now_ms), chinese(now_ms), daily_report(now_ms))
