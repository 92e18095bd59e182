"""The outcome of replaying one recording."""

from pathlib import Path

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.replay.context import ContextChange
from dshw.replay.divergence import Divergence


class ReplayResult(Struct, kw_only=True):
    reference: str  # as it was given
    session: str | None = None  # None if it could not be read
    title: str = ""
    log: Path | None = None
    divergence: Divergence | None = None
    context_changes: list[ContextChange] = []
    problem: Problem | None = None  # why it was refused, or could not be played to its end
    notes: list[Problem] = []
    steps: int = 0  # that were played, with those of subagents
    seconds: float = 0
    ran_out: bool = False  # it needed a reply or a result that the recording lacks, at its divergence or later
    has_unsaved_denials: bool = False  # it showed a recorded failure to be a denial, which its kept logs now say
    accepted: bool = False  # the replay has taken the recording's place
    replayed: Path | None = None  # the folder of the replay's logs, if they were kept. It opens like a session

    @property
    def ok(self) -> bool:
        return self.problem is None and (self.divergence is None or self.accepted)

    def to_json(self) -> dict[str, object]:
        return {
            "ok": self.ok,
            "divergence": self.divergence,
            "context_changes": self.context_changes,
            "problem": self.problem and self.problem.to_json(),
            "notes": [note.to_json() for note in self.notes],
            "accepted": self.accepted,
            "reference": self.reference,
            "session": self.session,
            "steps": self.steps,
            "seconds": round(self.seconds, 3),
            "replayed": self.replayed and str(self.replayed),
        }
