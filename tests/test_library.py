"""The public surface."""

import subprocess
import sys

import dshw
from dshw_tui.demo.writer import frame
from tests.support.cli import dshw_json
from tests.support.logs import append, simple


def loaded_by(code, *args):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr)); {code}"
    done = subprocess.run([sys.executable, "-c", script, *map(str, args)], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_the_public_names():
    names = ["DshwError", "Home", "Problem", "Session", "Span", "Spend", "TimeSplit", "Trace", "Usage"]
    assert [getattr(dshw, name).__name__ for name in dshw.__all__] == names
    assert [name for name in dir(dshw.Home) if not name.startswith("_")] == ["follow", "sessions", "trace"]


def test_the_library_and_the_commands_agree(demo):
    home = dshw.Home(demo)
    for record, session in zip(dshw_json("--home", demo, "sessions"), home.sessions(), strict=True):
        for field in record.keys() - {"cost", "problems", "models", "tools"}:
            assert record[field] == getattr(session, field)
    printed = dshw_json("--home", demo, "trace", session.id)["spans"]
    fields = ("id", "parent", "kind", "name", "start_ms", "end_ms", "status", "seq")
    assert [[record[f] for f in fields] for record in printed] == [
        [getattr(s, f) for f in fields] for s in home.trace(session.id).spans
    ]


def test_following_yields_each_change(home):
    log = simple()
    path, traces = log.save(home), dshw.Home(home).follow(log.id, interval=0.01)
    assert next(traces).session.title == "Title of test"
    log.title("Renamed")
    append(path, frame(log.records[-1:]))
    assert next(traces).session.title == "Renamed"


def test_a_warm_listing_loads_neither_the_screen_nor_the_reader(demo):
    dshw.Home(demo).sessions()
    loaded = loaded_by("from dshw_tui.cli import main; main()", "--home", demo, "sessions", "--json")
    assert "dshw.sessions.index" in loaded
    assert not loaded & {"textual", "rich", "yaml", "zstandard", "dshw.sessions.dsh.reader"}
