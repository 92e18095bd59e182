"""Comparing a recording with its replay."""

import json

import pytest

from dshw.fork.paths import Relocation
from dshw.guard.shaped_output import gap, heading
from dshw.replay.context import context_changes
from dshw.replay.divergence import DivergenceFinder
from dshw.replay.reading import read_steps
from dshw.replay.recording import key_of
from dshw.replay.sameness import Sameness
from dshw_tui.demo.writer import Call
from tests.support.logs import first, writer

SAME = Sameness({"bash-1": "bash-7"}, Relocation("/work/shop", "/tmp/copy"))


@pytest.mark.parametrize(
    ("recorded", "replayed", "is_same"),
    [
        ("Ran 2 tests in 0.013s at 10:02:11", "Ran 2 tests in 0.4s at 23:59:01", True),
        ("Ran 2 tests", "Ran 3 tests", False),
        ("job bash-1 ended", "job bash-7 ended", True),
        ("job bash-1 ended", "job bash-71 ended", False),
        ("see /tmp/dsh-spill-aB3/x.txt.", "see /tmp/dshw-q/tmp/dsh-spill-Zz9/y.txt.", True),
        ("in /work/shop/a", "in /tmp/copy/a", True),
        ("in /work/shop/a", "in /tmp/copy/b", False),
        ("key=[REDACTED] ok, pin=[REDACTED]", "key=abc ok, pin=1", True),
        ("key=[REDACTED] ok", "key=abc failed", False),
        ("ab[REDACTED]ba", "aba", False),
        ("", None, False),
        (f"{heading('/tmp/x')}start\n{gap(2)}done\n", "start\n1%\n2%\ndone\n", True),
        (f"{heading('/tmp/x')}start\n{gap(2)}done\n", "start\n1%\n2%\nfailed\n", False),
        (f"start\n{gap(2)}done\n", "start\n1%\n2%\ndone\n", False),
        ("a\nb\nc\n\n[...]\n\nx\ny\n(Omitted 90 bytes.)", "a\nb\n\n[...]\n\n\ny\n(Omitted 97 bytes.)", True),
        ("a\nb\nc\n\n[...]\n\nx\ny\n(Omitted 90 bytes.)", "a\nb\n\n[...]\n\n\nz\n(Omitted 97 bytes.)", False),
    ],
)
def test_what_counts_as_the_same(recorded, replayed, is_same):
    assert SAME(recorded, replayed) is is_same


def run(output="1", *, tool="bash", error=None, approval=None, answer="Done.", model="deepseek-v4-pro", more=None):
    log = writer(model=model)
    log.turn("Go.")
    log.step("", call := Call(tool, {"command": "x"}, output, error=error, approval=approval))
    for record in log.records:  # as a replay serves them, whatever else differs
        record.update(json.loads(json.dumps(record).replace(call.id, "call")))
    if more:
        more(log)
    else:
        log.step(answer)
    return log


def diverging(recorded, replayed, served=False):
    ours, theirs = (read_steps(log.records)[0] for log in (recorded, replayed))
    keys = {key_of(ours, step, call) for step, call in ours.calls() if served}
    found = DivergenceFinder(SAME, keys, "recorded").first(ours, theirs)
    return found and (found[1].turn, found[1].step, found[1].what, found[1].recorded, found[1].replayed)


def steered(log):
    log.steer("Wait.")
    log.step("Done.")


def going_on(log):
    log.step("Done.")
    log.turn("Again.")
    log.step("Again.")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, None),
        ({"output": "2"}, (1, 1, "tool_result", "1", "2")),
        ({"error": "X"}, (1, 1, "tool_result", "1\nisError: false", "1\nisError: true")),
        ({"approval": (5, "rejected"), "output": "No"}, (1, 1, "approval", None, " → rejected")),
        ({"answer": "Finished."}, (1, 2, "reply", "Done.", "Finished.")),
        ({"model": "other"}, (1, 1, "model", "deepseek-official/deepseek-v4-pro", "deepseek-official/other")),
        ({"more": steered}, (1, 2, "message", None, "Wait.")),
        ({"more": lambda log: log.end_turn("blocked")}, (1, 2, "turn_end", "Done.", "blocked")),
        ({"more": going_on}, (2, 1, "ran_out", None, "Again.")),
    ],
)
def test_the_first_divergence_has_its_place_and_both_values(changes, expected):
    assert diverging(run(), run(**changes)) == expected


def test_a_replay_that_stops_early_diverges():
    assert diverging(run(more=going_on), run()) == (2, 1, "message", "Again.", None)


def test_noise_is_a_change_in_a_result_that_was_served():
    runs = run("due 2026-01-02"), run("due 2027-03-04")
    assert (diverging(*runs), diverging(*runs, served=True)[2]) == (None, "tool_result")


def test_the_order_of_found_files_is_no_change():
    assert diverging(run("a\nb", tool="glob"), run("b\na", tool="glob")) is None
    assert diverging(run("a\nb"), run("b\na"))[2] == "tool_result"


def test_context_is_reported_apart_and_each_thing_once():
    recorded, replayed = run(), run()
    first(replayed, "system/message")["data"]["message"]["content"][0]["text"] = "Be bold."
    tools = first(replayed, "request/header")["data"]["header"]["tools"]
    removed = tools.pop()["name"]
    changes = context_changes([tuple(read_steps(log.records)[0] for log in (recorded, replayed))] * 2, SAME)
    found = [(change.what, change.name, change.replayed) for change in changes]
    assert found == [("system_prompt", "", "Be bold."), ("tool_schema", removed, None)]
    assert diverging(recorded, replayed) is None


def test_a_remark_of_ours_to_the_user_as_the_turn_ends_is_no_behaviour():
    def remarking(kind):
        log = run()
        remark = {"id": "r", "content": [{"type": "text", "text": "No."}], "source": {"kind": kind, "form": "notice"}}
        log.records.insert(-1, {"type": "user/message", "seq": log.records[-1]["seq"], "time": 1, "data": remark})
        log.records[-1]["seq"] += 1
        return log

    assert diverging(remarking("workbench"), run()) is None
    assert diverging(remarking("a-plugin"), run())[2:] == ("message", "No.", None)
