"""Fills the stores with what an attached dshw would have recorded beside the demo's sessions."""

from contextlib import closing
from pathlib import Path

from dshw.capture.store import CaptureStore
from dshw.guard.store import DecisionStore
from dshw.judge.store import JudgeStore
from dshw_tui.demo import captures, decisions, local_model, stories, verdicts


def fill_stores(home: Path, now_ms: int) -> None:
    entries = [entry for log in sorted(home.glob("sessions/*/*/*.zstd")) for entry in captures.entries_in(log)]
    with CaptureStore(home) as calls:
        calls.save(sorted(entries, key=lambda entry: entry.call.started_ms))
    with closing(DecisionStore(home)) as guard:
        guard.add(decisions.decisions_in(stories.crash(now_ms)))
    with closing(JudgeStore()) as judge:
        for verdict in verdicts.past_verdicts(home, now_ms):
            judge.save(verdict)
    with local_model.open_ledger() as ledger:
        for job in local_model.past_jobs(now_ms):
            ledger.save(job)
