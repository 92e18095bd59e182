"""Turns a run that is written in advance into cues for its logs and for every store."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from dshw.base.paths import create_private
from dshw.capture.store import CaptureStore
from dshw.guard.store import DecisionStore
from dshw.judge import outcomes
from dshw.judge.store import JudgeStore
from dshw.judge.verdict import Origin
from dshw.sessions.dsh.writer import LOG_NAME, frame
from dshw.sessions.locks import holding
from dshw.sessions.reviews import Review
from dshw.settings.steering import Steering
from dshw.steering import feedback
from dshw.steering.budget import CallEstimate
from dshw.steering.store import ReviewStore
from dshw_tui.demo import captures, decisions, local_model, verdicts
from dshw_tui.demo.cues import Cue
from dshw_tui.demo.writer import Call, SessionWriter

_JUDGING_MS = 3_500


class RunSchedule:
    """Collects a run's logs, reviews and local jobs. `stack` closes the stores and releases the sessions' locks."""

    def __init__(self, home: Path, stack: ExitStack) -> None:
        self._home, self._stack = home, stack
        self._drafts = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # whole logs, to read from
        self._calls = stack.enter_context(CaptureStore(home))
        self._decisions = stack.enter_context(closing(DecisionStore(home)))
        self._verdicts = stack.enter_context(closing(JudgeStore()))
        self._reviews = stack.enter_context(closing(ReviewStore(home)))
        self._jobs = stack.enter_context(local_model.open_ledger())
        self._logs: list[SessionWriter] = []
        self._cues: list[Cue] = []

    def add_log(self, log: SessionWriter) -> SessionWriter:
        self._logs.append(log)
        return log

    def add_local_job(self, log: SessionWriter, call: Call, label: str, tokens: int, images: int = 0) -> None:
        """Add the local model's job for the call that the log has just finished."""
        job = local_model.finished_job(label, log.time_ms - call.ms, call.ms, tokens, images)
        self._cues += local_model.job_cues(self._jobs, replace(job, session=log.id, call_id=call.id))

    def add_review(self, log: SessionWriter, letters: str, finding: verdicts.Remark | None = None) -> None:
        """Add the judge's review of a turn that is about to end. It ends the turn, or sends the agent back to work."""
        id, origin = f"demorun{len(log.records)}", Origin("demo", str(self._home), log.id)
        script = verdicts.acceptance(log.save(self._drafts), log.turn_seq, letters, finding)
        verdict = verdicts.decided(script, id, log.time_ms, origin)
        tested = outcomes.acceptance(verdict)
        assert tested is not None
        assert tested.comparison.scores is not None
        begun = Review(
            id=id, kind="acceptance", time_ms=log.time_ms, session=log.id, task=str(log.turn_seq), **log.place
        )
        ended = replace(begun, reserved=True, verdict=verdict.id, elapsed_ms=_JUDGING_MS, outcome="passed")
        ended = replace(ended, score=tested.comparison.scores[0], spent={verdicts.PRICED_AS: verdict.spend})
        if not tested.accepted:
            message = feedback.rejection("acceptance", verdict, tested)
            ended = replace(ended, outcome="rejected", action="steer", feedback=message)
        log.time_ms += _JUDGING_MS
        self._cues += [
            Cue(
                begun.time_ms,
                partial(self._reviews.reserve, Steering(), begun, CallEstimate.of(verdict.spend), CallEstimate()),
            ),
            Cue(log.time_ms, partial(self._verdicts.save, verdict)),
            Cue(log.time_ms, partial(self._reviews.commit, Steering(), ended)),
        ]
        if ended.feedback:
            log.steer(ended.feedback)
        else:
            log.end_turn()

    def cues(self, now_ms: int) -> Iterator[Cue]:
        """Yield every write of the run, in no particular order."""
        yield from self._cues
        for log in self._logs:
            yield from self._writes(log)
            for decision in decisions.decisions_in(log):
                yield Cue(decision.time_ms, partial(self._decisions.add, [decision]))
            for entry in captures.entries_in(log.save(self._drafts)):
                yield from captures.call_cues(self._calls, entry, now_ms)

    def _writes(self, log: SessionWriter) -> Iterator[Cue]:
        folder, (header, *events) = log.folder(self._home), log.records

        def append(data: bytes) -> None:
            with (folder / LOG_NAME).open("ab") as file:
                file.write(data)

        def begin() -> None:
            create_private(draft := folder / "header.tmp")
            self._stack.enter_context(holding(folder))
            draft.write_bytes(frame([header]))
            draft.replace(folder / LOG_NAME)

        yield Cue(header["createdAt"], begin)
        for _, batch in groupby(events, lambda event: event["time"] // 100):
            records = list(batch)
            yield Cue(records[-1]["time"], partial(append, frame(records)))
