"""The guard's decisions on the waterfall and in their tab."""

from contextlib import closing

import pytest

from dshw.base.errors import problem
from dshw.extension.hooks import ApprovalAnswered
from dshw.guard.store import Decision, DecisionStore
from dshw.pricing.usage import Spend, Usage
from dshw.sessions.dsh.writer import frame
from dshw_tui.demo.writer import Call
from tests.support.logs import HOSTILE, NOW_MS, append, spans, trace_of, writer
from tests.support.screen import running

pytestmark = pytest.mark.anyio

PAID = Spend(Usage(3000), 0.0013, 1)


def guarded_run(home):
    """A session, and a function that makes a decision on its nth call."""
    log = writer()
    log.title("Clean up")
    log.turn("Clean up the build.")
    for command in ("ls build", "wipe the lot", "git reset --hard", "make all", "make clean"):
        log.step("", Call("bash", {"command": command}, "ok", 300, error="" if "wipe" in command else None))
    log.step("Done.")
    calls = spans(trace_of(home, log), "tool")

    def on(number, **facts):
        place = {"turn": 1, "step": calls[number].step, "call_id": calls[number].call_id, "tool": "bash"}
        return Decision(
            time_ms=NOW_MS + number, session=log.id, **{"feature": "rules", "latency_ms": 0.4} | place | facts
        )

    def because(text):
        return problem("rule", "{why}", why=text)

    decisions = [
        on(0, action="allow"),
        on(0, action="deny", step=99),  # an id that the provider used again
        on(1, action="deny", rule="delete-home", subject="wipe the lot", reason=because("It deletes a whole home.")),
        on(2, action="ask", rule="git-discard", subject="git reset --hard", reason=because(HOSTILE)),
        on(3, action="none", feature="shaper", fault=because("The model is down."), latency_ms=4000),
        on(4, action="unguarded", feature="fallback", latency_ms=None, reason=because("The worker ended.")),
        on(0, action="pruned", feature="pruner", call_id=None, step=None, tool="", names=("sql", "mail"), spend=PAID),
    ]
    with closing(DecisionStore(home)) as store:
        store.add(decisions)
    return log, decisions


async def test_each_decision_is_on_its_row_and_the_tab_explains_it(home):
    log, decisions = guarded_run(home)
    async with running(home, (170, 50)) as screen:
        await screen.sees("unguarded")
        marks = {
            "wipe the": "denied",
            "git reset": "asked",
            "make all": "shaper failed",
            "turn 1": "pruned",
        }
        rows = {text: next(line for line in screen.lines if text in line).partition(text)[2] for text in marks}
        assert all(marks[text] in rows[text] for text in marks), rows
        allowed = next(line for line in screen.lines if "ls build" in line).partition("ls build")[2]
        assert not {"✓", "denied", "allowed"} & set(allowed.split())
        assert "failed" not in rows["wipe the"]

        await screen.press("2", "g", "[", "enter")
        await screen.sees("[Decisions]", "7 decisions, 1 passed", "delete-home", "It deletes a whole home.", "0.4ms")
        await screen.sees("Hidden: sql, mail", "$0.0013", "The model is down.", "[/a/b] [bold]x[/]", "still open")

        log.title("Renamed")
        append(log.folder(home) / "session.v4.jsonl.zstd", frame(log.records[-1:]))
        with closing(DecisionStore(home)) as store:
            store.add(
                [ApprovalAnswered(session=log.id, call_id=decisions[3].call_id, step=3, outcome="rejected", runs=False)]
            )
        await screen.sees("git-discard · refused")

        await screen.press("escape", "f", *"wipe", "enter")
        await screen.loses("git-discard")
        await screen.sees("delete-home")


async def test_the_tab_says_when_there_is_nothing_or_the_store_is_damaged(home, tmp_path):
    log = writer()
    log.turn("Hello.")
    log.save(home)
    for damaged, said in [(False, "no decision in this session"), (True, "guard.sqlite is damaged")]:
        if damaged:
            (tmp_path / "state" / "guard.sqlite").write_text("rubbish" * 99)
        async with running(home, (200, 42)) as screen:
            await screen.settled()
            await screen.press("2", "[")
            await screen.sees(said)
