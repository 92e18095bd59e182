"""Reads the logs that a replay left, compares them with the recording, and keeps them."""

from collections.abc import Iterator, Set
from pathlib import Path

from msgspec.structs import replace

from dshw.base.errors import problem
from dshw.replay.context import context_changes
from dshw.replay.divergence import Divergence, DivergenceFinder
from dshw.replay.outputs import NEVER_RAN, is_plain_failure, output_event, write_with_outputs
from dshw.replay.playback import Played
from dshw.replay.reading import read_records, read_steps
from dshw.replay.recording import CallKey, Recording, key_of
from dshw.replay.results import ReplayResult
from dshw.replay.roles import ToolMode, is_replayed
from dshw.replay.sameness import Sameness
from dshw.replay.steps import Json, RecordedCall, SessionSteps
from dshw.sessions.dsh.layout import SUBAGENTS, escaped, logs_named


class Replayed:
    """The logs of one replay, as if it had run in the recording's own folder."""

    def __init__(self, recording: Recording, played: Played, home: Path, folder: Path, served: Set[CallKey]) -> None:
        """The replay ran in `folder`, and the `served` calls were answered from the recording."""
        self._recording, self._played, self._served = recording, played, served
        self._same = Sameness(played.aliases, recording.moved_to(folder))
        back = recording.moved_back_from(folder)
        self._records = {
            session.id: list(read_records(log, back))
            for session in recording.family
            if (log := _log_of(home, played.aliases.get(session.id)))
        }
        self._pairs = [(session, self._read(session)) for session in recording.family if session.id in self._records]

    def _read(self, recorded: SessionSteps) -> SessionSteps:
        """Leave out the turns that a subagent's notice starts after the recording's end, which came before it."""
        records = self._records[recorded.id]
        replayed = read_steps(records)[0]
        last_turn = recorded.steps[-1].turn if recorded.steps else 0
        beyond = next((step for step in replayed.steps if step.turn > last_turn), None)
        if beyond and beyond.claimed and all("senderSessionId" in each.source for each in beyond.claimed):
            starts = (n for n, each in enumerate(records) if each["type"] == "turn/start")
            del records[next(n for n in starts if records[n]["data"]["turn"] == beyond.turn) :]
            return read_steps(records)[0]
        return replayed

    def judge(self, result: ReplayResult, mode: ToolMode) -> None:
        """Fill in what the result says of the two runs."""
        same, pairs = self._same, self._pairs
        if self._played.problem:
            pairs = [_as_far_as_both_go(*pair) for pair in pairs]
        finder, found = DivergenceFinder(same, self._served, mode), []
        for recorded, replayed in pairs:
            if (first := finder.first(recorded, replayed)) and not self._follows_from_a_break(recorded, *first):
                subagent = None if recorded.id == self._recording.root.id else recorded.id
                found.append((first[0], replace(first[1], subagent=subagent)))
        result.divergence = min(found, key=lambda each: each[0])[1] if found else None
        result.context_changes = context_changes(pairs, same)
        asked = [step for _, replayed in pairs for step in replayed.steps]
        results = (call.result for step in asked for call in step.calls.values() if call.result)
        lacks_result = any(each.code == NEVER_RAN.code for each in results)
        result.ran_out = lacks_result or any(reply.is_missing for step in asked for reply in step.replies)

    def _follows_from_a_break(self, recorded: SessionSteps, time: int, found: Divergence) -> bool:
        """Where a log breaks off, the replay cancels that session's step, and the rest of the family hears of it."""
        if not self._recording.problem:
            return False
        steps = (step for step in recorded.steps if (step.turn, step.number) == (found.turn, found.step))
        is_cancelled = any(call.result is None for step in steps for call in step.calls.values())
        return is_cancelled or time > self._recording.whole_until

    @property
    def is_whole(self) -> bool:
        """Whether each session that was started has a log, without which nothing can be said of it."""
        started = self._played.aliases.keys() & {session.id for session in self._recording.family}
        return self._recording.root.id in started and started == self._records.keys()

    def keep(self, folder: Path) -> None:
        """Write the logs as the harness's export lays them out."""
        for number, (recorded, replayed) in enumerate(self._pairs):
            place = folder / SUBAGENTS / str(number) if number else folder
            write_with_outputs(place, self._records[recorded.id], self._changed_outputs(recorded, replayed))

    def _changed_outputs(self, recorded: SessionSteps, replayed: SessionSteps) -> Iterator[Json]:
        """Yield what was served to each call whose result a plugin changed or withheld.

        When the replay becomes the recording, the plugin must be given that again, and not its own work.
        """
        outputs = {key_of(recorded, step, call): call.output or call.result for step, call in recorded.calls()}
        outputs |= dict.fromkeys(self._denials(), NEVER_RAN)
        for step, call in replayed.calls():
            key = key_of(recorded, step, call)
            output = outputs[key] if key in self._served else None
            if output and (event := output_event(step.turn, step.number, call, output)):
                yield event

    def _unexplained(self) -> dict[CallKey, RecordedCall]:
        """Return the failures of which the recording does not say whether the tool or a plugin caused them."""
        calls = self._recording.calls()
        return {
            key: call
            for key, call in calls
            if key in self._served and is_plain_failure(call) and not (call.output or call.approvals)
        }

    def _denials(self) -> dict[CallKey, RecordedCall]:
        """Return those of them that were stopped before their tool in this replay."""
        return {key: call for key, call in self._unexplained().items() if key in self._played.stopped}

    def note_untested_denials(self, result: ReplayResult) -> None:
        """Say where the replay passes whether or not a plugin denies a call."""
        denials = self._denials()
        result.has_unsaved_denials = bool(denials)
        if not (failures := denials or self._unexplained()):
            return
        key, call = next(iter(failures.items()))
        tool, turn, step = call.name, key.turn, key.step or 0
        if denials:
            said = (
                "At turn {turn}, step {step}, {tool} is denied, as it was recorded. "
                "This would pass without the denial too, until you --accept it as a bundle."
            )
            result.notes.append(problem("denial_untested", said, tool=tool, turn=turn, step=step))
        else:
            said = (
                "At turn {turn}, step {step}, the failure of {tool} came from the recording. "
                "If it was a plugin's denial, no plugin denies it now."
            )
            result.notes.append(problem("failure_served", said, tool=tool, turn=turn, step=step))


def _log_of(home: Path, session: str | None) -> Path | None:
    return next((Path(log.path) for log in logs_named(home, escaped(session))), None) if session else None


def _as_far_as_both_go(recorded: SessionSteps, replayed: SessionSteps) -> tuple[SessionSteps, SessionSteps]:
    """Cut both before the step at which the replay was stopped."""
    whole = replayed.steps[:-2] if replayed.unfinished else replayed.steps
    ours = [step for step in recorded.steps if is_replayed(step)]
    return replace(recorded, steps=ours[: len(whole)]), replace(replayed, steps=whole)
