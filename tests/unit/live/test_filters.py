import json

import pytest

import dshw
from dshw.base.errors import UsageError
from dshw.live.filters import Filter, Moment, filter_for
from dshw.live.runs import GuardPreview, RunCall
from dshw.sessions import events
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.outline import Outline


def call(tool, **arguments):
    return RunCall(id="1", tool=tool, arguments=json.dumps(arguments))


def matches(text, call, cwd="/home/dev/src/app", **facts):
    return Filter(text).matches(Moment(call=call, cwd=cwd, **facts))


WRITE = call("write", file_path="lib/价格.py", content='x = "' + "padding " * 100 + 'Needle"\n')


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("tool:write", True),
        ("TOOL：Write", True),
        ("tool:edit,wr*", True),
        ("tool:wri", False),
        ("-tool:write", False),
        ("needle", True),
        ("'Needle\"'", True),
        ("价格", True),
        ("file_path", False),
        ("tool:write haystack", False),
        ("path:*.py", True),
        ("path:lib", True),
        ("path:./lib/", True),
        ("path:lib\\价格.py", True),
        ("path:/home/dev/src/app/lib", True),
        ("path:li", False),
        ("path:src", False),
        ("path:/lib", False),
        ("kind:tool", True),
        ("guard:ask", False),
    ],
)
def test_terms_on_a_call(text, expected):
    assert matches(text, WRITE) is expected


@pytest.mark.parametrize(
    ("text", "given", "cwd"),
    [
        ("path:.env", call("bash", command="cat<.env|wc"), "/w"),
        ('path:"my notes.txt"', call("bash", command="rm 'my notes.txt'"), "/w"),
        ("path:a.txt", call("bash", command='sh -c "rm a.txt"'), "/w"),
        ("path:sub/a", call("bash", command="rm a", workdir="sub"), "/w"),
        ("path:/etc/*", call("read", file_path="../etc/hosts"), "/w"),
        ("path:app/[id]", call("read", file_path="app/[id]/page.tsx"), "/w"),
        ("path:src/*.cs", call("edit", file_path="C:\\Work\\Src\\A.cs"), "C:\\Work"),
        ("broken", RunCall(id="1", tool="bash", arguments='{"command": "broken'), "/w"),
    ],
)
def test_paths_and_text_are_found_however_they_are_written(text, given, cwd):
    assert matches(text, given, cwd)
    assert not matches(text, call("bash", command="true"), cwd)


def test_terms_on_what_only_a_live_run_can_tell():
    asked = RunCall(
        id="1", tool="bash", arguments="{}", verdict=GuardPreview("ask"), output="No such file", failed=True
    )
    holding = ["guard:ask", "kind:approval", "is:failed", "is:problem such", "slower:1s", "is:loop", "cost:>$0.5"]
    facts = {"elapsed_ms": 1500, "looping": True, "cost_usd": lambda: 0.5}
    assert [text for text in holding if matches(text, asked, **facts)] == holding
    assert [text for text in holding if matches(text, WRITE)] == []


@pytest.mark.parametrize(
    ("text", "stage"),
    [
        ("tool:bash", "calls"),
        ("tool:bash cost:1", "calls"),
        ("tool:bash -is:ok", "result"),
        ("slower:2s", "result"),
        ("cost:1", "request"),
        ("kind:model", "request"),
    ],
)
def test_the_terms_decide_where_a_run_is_held(text, stage):
    assert Filter(text).stage == stage


@pytest.mark.parametrize("text", ["", " ", "tool:", "tol:bash", "is:faild", "cost:lots", "kind:model tool:bash"])
def test_a_filter_that_would_hold_everything_or_nothing_is_refused(text):
    with pytest.raises(UsageError):
        Filter(text)


def test_a_filter_from_a_row_or_from_the_waterfall_matches_that_rows_call(demo):
    home, tried = dshw.Home(demo), 0
    for session in home.sessions("-is:unreadable")[:6]:
        outline = Outline(home.trace(session.id))
        logged = (event for batch in LogReader(session.folder / session.log).read() for event in batch)
        arguments = {event.call_id: event.arguments for event in logged if isinstance(event, events.ToolCall)}
        for position in outline.matching("tool:read,edit,bash"):
            span = outline.rows[position].span
            held = RunCall(id="1", tool=span.name, arguments=arguments[span.call_id], failed=span.status == "failed")
            assert matches(filter_for(span), held, session.cwd)
            assert matches("tool:read,edit,bash", held)
            tried += 1
    assert tried > 10
