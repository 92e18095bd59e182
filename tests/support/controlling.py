"""Drives `dshw live` and `dshw break`, and reads what became of a run."""

import json
from pathlib import Path

from click.testing import CliRunner

import dshw
from dshw.sessions import events
from dshw.sessions.dsh.reader import LogReader
from dshw_tui.console.common import Invocation
from dshw_tui.live.break_cli import break_
from dshw_tui.live.cli import live
from tests.support.attached import until


class Commands:
    """Runs the commands in this process, since a test gives dozens. A refusal is raised as its `DshwError`."""

    def __init__(self, home):
        self.home = home

    def text(self, *args, command=live, **options):
        call = Invocation(self.home, demo=False)
        done = CliRunner().invoke(command, list(map(str, args)), obj=call, catch_exceptions=False, **options)
        assert done.exit_code == 0, done.output
        return done.stdout

    def live(self, *args, **options):
        return json.loads(self.text(*args, "--json", **options))

    def breakpoint(self, *args):
        return json.loads(self.text(*args, "--json", command=break_))

    def pending(self, kind, session=None):
        """Waits until a run waits for that kind of thing, and gives it."""

        def found():
            listed = (run["pending"] for run in self.live("list") if session in (None, run["session"]))
            return next((each for each in listed if each and each["kind"] == kind), None)

        return until(found, f"a pending {kind}")

    def ended(self, session):
        """Waits until the turn has ended in the log, and gives the trace."""
        home = dshw.Home(self.home)
        until(
            lambda: any(each.id == session and not each.is_live and each.turns for each in home.sessions()), "the end"
        )
        trace = home.trace(session)
        assert not trace.session.harness_refuses, trace.session.problems
        return trace

    def rows(self, session, count):
        """Waits until the trace has that many rows of the user's, and none is open. Gives their names."""

        def found():
            spans = [span for span in self.ended(session).spans if span.kind in ("held", "intervention")]
            return len(spans) >= count and all(span.end_ms for span in spans) and spans

        return [span.name for span in until(found, f"{count} interventions")]

    def events(self, session, kind):
        log = LogReader(Path(dshw.Home(self.home).trace(session).session.log))
        return [event for batch in log.read() for event in batch if isinstance(event, kind)]

    def results(self, session):
        self.ended(session)
        return self.events(session, events.ToolResult)


def requests_of(model, session):
    """The messages of each of a session's steps, as JSON."""
    own = (each for each in model.exchanges if each.session_id == session and each.purpose == "step")
    return [json.dumps(each.request["messages"], ensure_ascii=False) for each in own]
