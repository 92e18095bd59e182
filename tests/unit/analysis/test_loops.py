import json

import pytest

from dshw.analysis.findings.loops.detector import Loop, LoopDetector


def run(command, output="ok", failed=False, **more):
    return "bash", json.dumps({"command": command, **more}), output, failed


def edit(number):
    return "edit", json.dumps({"file_path": "a.py", "new_string": str(number)}), "Changed a.py.", False


def verdicts(calls, **limits):
    detector = LoopDetector(**limits)
    return [detector.add(*call) for call in calls]


def test_a_repeat_is_named_from_its_fourth_call_and_keeps_its_start():
    found = verdicts([run("ls"), *[run("status", "2/3", description=f"Try {n}") for n in range(5)], run("ls")])
    assert found == [*[None] * 4, Loop("repeat", ("bash",), 4, 1, False), Loop("repeat", ("bash",), 5, 1, False), None]


def test_the_order_of_arguments_and_arguments_that_are_not_json():
    written = ['{"a": 1, "b": 2}', '{"b":2,"a":1}'] * 2
    assert verdicts([("read", each, "", False) for each in written])[-1].kind == "repeat"
    assert verdicts([("read", "{broken \ud83d", "\ud83d", True)] * 4)[-1].kind == "repeat"


@pytest.mark.parametrize("period", [2, 3, 6])
def test_a_cycle_takes_three_rounds(period):
    found = verdicts([run(f"step {n % period}") for n in range(3 * period)])
    assert found == [*[None] * (3 * period - 1), Loop("cycle", ("bash",) * period, 3, 0, False)]


def test_one_failure_counts_whatever_is_tried_in_between_and_however_long_it_took():
    tries = [call for n in range(4) for call in (edit(n), run("pytest", f"10:0{n}:11 1 failed in 0.{n}1s", True))]
    assert verdicts(tries) == [*[None] * 7, Loop("failure", ("bash",), 4, 1, True)]
    assert verdicts([run(f"sleep {n}; curl db", "refused", True) for n in range(4)])[-1].kind == "failure"
    refusals = [run("curl api", f'{{"error": "no key", "request_id": "req_{n:08}"}}', True) for n in range(4)]
    assert verdicts(refusals)[-1].kind == "repeat"


@pytest.mark.parametrize(
    "calls",
    [
        [run("status", f"{n}/20 ready", failed=True) for n in range(20)],
        [call for n in range(20) for call in (run("sleep 5", ""), run("status", f"running for {n}s"))],
        [call for n in range(20) for call in (edit(n), run("pytest", "31 passed"))],
        [run(f"grep word{n} a.py", "(no output)\n[exit code: 1]", True) for n in range(20)],
        [call for n in range(9) for call in (run("pytest", "1 failed", True), edit(n), run("pytest", "passed"))],
        [call for n in range(9) for call in (run("make", "no rule", True), *map(edit, range(9 * n, 9 * n + 5)))],
    ],
    ids=["polling", "polling with pauses", "editing", "searching", "red then green", "failures far apart"],
)
def test_work_is_not_a_loop(calls):
    assert not any(verdicts(calls))


def test_the_user_speaking_starts_the_count_again():
    detector = LoopDetector(repeats=2)
    assert detector.add(*run("ls")) is None
    detector.reset()
    assert detector.add(*run("ls")) is None
    assert detector.add(*run("ls")).first == 1
    assert detector.add(*run("ls", "new")) is None
    assert detector.moved_on
