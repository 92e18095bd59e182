import pytest
from hypothesis import given
from hypothesis import strategies as st

import dshw
from dshw.analysis.compare.alignment import align
from dshw.analysis.compare.comparison import comparison_record
from dshw.analysis.compare.steps import ComparedStep, StepCall
from dshw.base.errors import DshwError
from dshw.sessions.outline import Outline
from dshw.sessions.span_refs import position_of
from dshw_tui.compare.text import detail
from dshw_tui.demo.stories import bash, edit, read
from dshw_tui.demo.writer import Call
from tests.support import planted
from tests.support.cli import dshw as run
from tests.support.cli import dshw_json
from tests.support.logs import framed, put, simple, writer


def attempt(name, *calls, prompt="Fix it.", answer="Fixed.", **options):
    log = writer(name, **options)
    log.turn(prompt)
    for call in calls:
        log.step(f"{name} says something", call)
    log.step(answer)
    return log


def compared(home, a, b):
    return dshw.Home(home).compare(a.save(home), b.save(home))


def differences(comparison):
    return [pair.difference for pair in comparison.pairs]


@pytest.mark.parametrize("root", ["/work/{}", "C:\\Users\\安\\{}"])
def test_runs_that_did_the_same_in_other_folders_at_other_times_do_not_part(home, root):
    def run_in(name, took, id):
        cwd = root.format(name)
        output = f"{cwd}: 3 passed in {took}s, run {id}. See /tmp/dsh-spill-{name}/bash.txt"
        tests = Call("bash", {"command": "pytest", "description": name}, output)
        return attempt(name, read(f"{cwd}/a.py", "x"), tests, edit(f"{cwd}/a.py", "x", "x", "y"), cwd=cwd)

    ids = "3cb99169-6993-455a-abd7-ce1f51842415", "b7942a36-c3ad-4d38-ad01-7eea97eee6f3"
    comparison = compared(home, run_in("one", 0.41, ids[0]), run_in("two", 12.5, ids[1]))
    assert (comparison.first_difference, differences(comparison), comparison.setup_differences) == (
        None,
        [None] * 5,
        [],
    )
    assert [(file.path, file.same) for file in comparison.files] == [("a.py", True)]


@pytest.mark.parametrize(
    ("calls", "options", "expected"),
    [
        ([read("a", "1"), bash("make", "3 passed", 5)], {"prompt": "Mend it."}, ["prompt", None, None, None]),
        ([read("b", "1"), bash("make", "3 passed", 5)], {}, [None, "arguments", None, None]),
        ([read("a", "1"), bash("make", "4 passed", 5)], {}, [None, None, "result", None]),
        ([read("a", "1"), read("b", "1")], {}, [None, None, "tools", None]),
        ([read("a", "1"), bash("make", "3 passed", 5)], {"answer": "No."}, [None, None, None, "answer"]),
        ([read("z", "1"), read("a", "1"), bash("make", "3 passed", 5)], {}, [None, "only_b", None, None, None]),
        ([bash("make all", "3 passed", 5)], {}, [None, "only_a", "arguments", None]),
    ],
)
def test_each_way_of_parting_is_named_and_the_runs_meet_again(home, calls, options, expected):
    usual = attempt("a", read("a", "1"), bash("make", "3 passed", 5))
    comparison = compared(home, usual, attempt("b", *calls, **options))
    assert differences(comparison) == expected
    assert comparison.first_difference == next(i for i, difference in enumerate(expected) if difference)


def test_a_further_turn_does_not_pull_the_first_apart(home):
    longer = attempt("a", read("a", "1"), answer="One.")
    longer.turn("And now?")
    longer.step("Two.")
    assert differences(compared(home, longer, attempt("b", read("a", "1")))) == [
        None,
        None,
        "answer",
        "only_a",
        "only_a",
    ]


RUNS = st.lists(st.tuples(st.booleans(), st.sampled_from(["", "read", "bash"]), st.integers(0, 2)), max_size=25)


@given(RUNS, RUNS)
def test_every_step_is_shown_once_and_in_order(a, b):
    def steps(run):
        turn = 0
        for seq, (is_prompt, tool, variant) in enumerate(run):
            turn += is_prompt
            acts = [StepCall(tool, "", variant)] if tool and not is_prompt else []
            yield ComparedStep(turn, None if is_prompt else seq, seq, 0, 0, words=variant + 1, acts=acts)

    a, b = list(steps(a)), list(steps(b))
    pairs = list(align(a, b))
    assert ([pair.a for pair in pairs if pair.a], [pair.b for pair in pairs if pair.b]) == (a, b)
    assert all(pair.a.is_prompt == pair.b.is_prompt for pair in pairs if pair.a and pair.b)
    assert not any(pair.difference for pair in align(a, a))


def test_a_fork_parts_from_its_parent_where_it_left_and_is_not_billed_for_the_rest(home):
    parent = attempt("parent", edit("a.py", "x", "x", "y"))
    fork = parent.fork("fork", 1000)
    for log, prompt in ((parent, "Go on."), (fork, "Undo it.")):
        log.turn(prompt)
        log.step("Done.")
    comparison = compared(home, parent, fork)
    assert differences(comparison) == [None, None, None, "prompt", None]
    assert [pair.b.span_ref(comparison.b.session).session for pair in comparison.pairs] == [parent.id] * 3 + [
        fork.id
    ] * 2
    assert (comparison.b.session.steps, comparison.files[0].b) == (1, None)


@pytest.mark.parametrize("name", ["current", "v0"])
def test_every_step_of_real_logs_leads_to_a_row(corpus, name):
    home = dshw.Home(corpus / "homes" / name)
    for session in home.sessions():
        comparison, outline = home.compare(session.log, session.log), Outline(home.trace(session.log))
        own = [pair.a for pair in comparison.pairs if not pair.a.inherited]
        assert comparison.first_difference is None
        assert sum(not step.is_prompt for step in own) == session.steps
        assert sum(len(step.acts) for step in own) == session.tool_calls
        assert all(position_of(step.span_ref(session), outline) for step in own)


def test_the_command(home):
    a = attempt("a", bash("make", "no\n[exit code: 2]", 5), edit("a.py", "x", "x", "y"), edit("b.py", "x", "x", "y"))
    b = attempt("b", bash("make", "yes", 5), edit("a.py", "x", "x", "y\nz"), model="unknown-model")
    a.save(home), b.save(home)
    record = dshw_json("--home", home, "compare", a.id, b.id)
    assert (record["a"]["steps"], record["b"]["steps"], record["b"]["cost_usd"]) == (4, 3, None)
    assert record["setup_differences"] == ["model"]
    first_difference = record["steps"][record["first_difference"]]
    assert (first_difference["difference"], first_difference["a"]["calls"][0]["exit_code"]) == ("result", 2)
    assert [(file["path"], file["a"]["added"], file["b"] and file["b"]["added"]) for file in record["files"]] == [
        ("a.py", 1, 2),
        ("b.py", 1, None),
    ]
    lines = run("--home", home, "compare", a.id, b.id).stdout.splitlines()
    assert "unpriced" in lines[2]
    assert lines[3].startswith("B against A")
    assert lines[3][: lines[0].index("cost") + 4].strip() == "B against A"  # an unknown cost is no saving
    assert "They part at step 1.1: the same calls give different results." in lines


def test_damage_and_hostile_text(home):
    log = simple()
    path = put(home, log, framed(log.records[:9]) + b"garbage" + framed(log.records[10:]))
    done = run("--home", home, "compare", log.id, hostile := planted.hostile(home))
    assert "this is incomplete" in done.stdout
    assert "\x1b" not in done.stdout
    assert dshw_json("--home", home, "compare", log.id, hostile)["a"]["partial"]
    path.write_bytes(b"")
    assert dshw_json("--home", home, "compare", hostile, log.id, code=1)["error"]["code"] == "empty_log"


@pytest.mark.parametrize(
    ("output", "is_noise"),
    [
        *((text, False) for text in ("127.0.0.1:80{}", "localhost:80:{}", "[::1]:{}", "8080:{}", "-p 22:{}")),
        *((text, False) for text in ("a.py:12:{}: error", "a.py:{}:10:15", "  12:{}  error", "(a.ts:3:{})")),
        *((text, False) for text in ("00:11:22:33:44:{}", "02:{}:ac:11:00:02", "1234-56-{}", "k{}s", "10x1234{}")),
        *((text, True) for text in ("[12:30:{}]", "at 9:30:{}.123 ", "2026-01-02T03:{}:05Z", "2026-01-{} 13:04")),
        *((text, True) for text in ("4096 Dec 31 21:{} a.py", "Jan  2 21:{} a", "12月 31 21:{} a", "3:{} PM")),
        *((text, True) for text in ("[00:{}<00:00]", "[31/Dec/2026:21:30:{} +0000]", "2026/12/31  21:{}")),
        *((text, True) for text in ("in 0.{}s", "real 0m1.0{}s", "took:{} ms", "耗时{}ms", "at 0x7f00ab{}")),
    ],
)
def test_clocks_and_durations_are_no_difference_but_ports_and_positions_are(home, output, is_noise):
    a, b = (attempt(f"run{n}", Call("bash", {"command": "make"}, output.format(n))) for n in (11, 22))
    assert differences(compared(home, a, b))[1] == (None if is_noise else "result")


@pytest.mark.parametrize("separator", ["\n", " "])
def test_the_view_of_a_step_finds_a_late_difference_and_says_when_it_stops(home, separator):
    def shown(*outputs):
        runs = (attempt(f"run{at}", Call("bash", {"command": "make"}, text)) for at, text in enumerate(outputs))
        comparison = compared(home, *runs)
        return detail(comparison, comparison.pairs[1], 80).text

    same = separator.join(f"line {number} of the output" for number in range(12_000))
    late = shown(f"{same}\npassed", f"{same}\nFAILED")
    assert ("FAILED" in late, "Only the first" in late) == (True, False)
    assert shown(same, same.upper()).endswith("The rest may differ too.")


def test_long_runs_are_read_side_by_side_with_the_same_result(demo, tmp_path, monkeypatch):
    sessions = dshw.Home(demo).sessions()
    a, b = (next(each.log for each in sessions if word in each.name) for word in ("overdue", "reservations"))
    (broken := tmp_path / "session.v4.jsonl").write_text("no log")
    alone = [comparison_record(dshw.Home(demo).compare(*pair)) for pair in ((a, b), (a, a))]
    monkeypatch.setattr("dshw.analysis.family._WORTH_A_PROCESS_BYTES", 0)
    home = dshw.Home(demo, processes=2)
    assert [comparison_record(home.compare(*pair)) for pair in ((a, b), (a, a))] == alone
    with pytest.raises(DshwError):
        home.compare(a, broken)
