"""Turns a recording into the script that `player.mjs` follows.

A script has what each session is served at each step, and one list of cues for all of them. The cues are in the
order of the recording, and each waits for the one before, so that agents which raced run in the same order again.
"""

import heapq
from collections.abc import Iterator, Set
from itertools import pairwise
from pathlib import Path

from dshw.replay import roles
from dshw.replay.recording import CallKey, Recording, key_of
from dshw.replay.steps import (
    Json,
    RecordedCall,
    RecordedMessage,
    RecordedReply,
    RecordedRequest,
    RecordedStep,
    SessionSteps,
)

_Cue = tuple[int, Json]  # with its time

_LONGEST_WAIT_S = 3600
_NO_WAIT_MS = 0.001  # the harness takes 0 to mean that the provider named no delay
# A recording may narrow what the harness allows, and never widen it.
_ALLOWED = {
    "sandbox/mode": ("mode", ("workspace-write", "read-only")),
    "approval/policy": ("policy", ("ask", "never")),
    "plan/mode": ("active", (False, True)),
}


class ScriptWriter:
    def __init__(
        self, recording: Recording, folder: Path | None, mode: roles.ToolMode, plugin_tools: Set[str] = frozenset()
    ) -> None:
        """`folder` is where the replay runs, if that is known. Calls of `plugin_tools` really run in either mode."""
        self._recording, self._folder, self._mode, self._plugin_tools = recording, folder, mode, plugin_tools
        self._family = {recording.root.id, *recording.children.values()}
        self._sessions = [session for session in recording.family if session.id in self._family]
        # Only the calls are moved. A result keeps its paths, so that it is cut where it was cut before.
        self._move = recording.moved_to(folder).value

    def script(self, required: Set[str]) -> Json:
        """The harness must have the `required` tools. Any other that it lacks is stood in for."""
        root = self._recording.root
        requests = [step.request for session in self._sessions for step in session.steps if step.request.config]
        return {
            "cwd": str(self._folder),
            "preset": root.preset,
            "title": root.title,
            "required": sorted(required),
            "presentation": _presentation(root),
            "providers": _models(requests),
            "sessions": [self._session(session) for session in self._sessions],
            "cues": [cue for _, cue in heapq.merge(*map(self._cues, self._sessions), key=lambda cue: cue[0])],
        }

    def served(self) -> set[CallKey]:
        """Return the calls that are answered from the recording."""
        return {
            key_of(session, step, call)
            for session in self._sessions
            for step, call in session.calls()
            if not self._runs(session, step, call)
        }

    def longest_wait_s(self) -> float:
        """Return the most time that the tools which really run took in one recorded step."""
        steps = (step for session in self._sessions for step in session.steps)
        waits = (sum(call.took_ms for call in step.calls.values() if roles.runs_live(call)) for step in steps)
        return min(max(waits, default=0) / 1000, _LONGEST_WAIT_S) if self._mode == "live" else 0

    def _runs(self, session: SessionSteps, step: RecordedStep, call: RecordedCall) -> bool:
        if key_of(session, step, call) in self._recording.children:
            return True
        return step.agrees_on(call) and roles.runs(call, self._mode, len(self._family) > 1, self._plugin_tools)

    # What is served

    def _session(self, session: SessionSteps) -> Json:
        steps = {
            f"{step.turn}.{step.number}": self._step(session, step, following)
            for step, following in pairwise(session.steps)
            if step.number is not None
        }
        return {
            "id": session.id,
            "steps": steps,
            "summaries": [compaction for step in session.steps for compaction in step.compactions],
            "cancels": {step.turn: cause for step in session.steps if (cause := _cancel_cause(step))},
        }

    def _step(self, session: SessionSteps, step: RecordedStep, following: RecordedStep) -> Json:
        return {
            "route": _route(step.request),
            "added": self._added(step),
            "replies": [self._reply(reply) for reply in step.replies],
            "calls": {id: self._call(session, step, call) for id, call in step.calls.items()},
            "isLast": following.number is None,
            "concludes": (following.ending or {}).get("kind") == "completed",
            "next": {"settings": _settings(step, following), "messages": self._queued(session, following)},
        }

    def _queued(self, session: SessionSteps, step: RecordedStep) -> list[RecordedMessage]:
        """Return the messages that the replay puts in the inbox for a step."""
        if session is not self._recording.root and step is session.steps[0]:
            return []  # its parent sends the task
        # A log that was converted has no inbox. A fork can be woken with a runtime context, which the model never sees.
        messages = step.claimed or [message for message in step.messages if message.kind == "user"]
        return [each for each in messages if self._is_sent(each) or each.kind == "runtime-context"]

    def _added(self, step: RecordedStep) -> list[RecordedMessage]:
        """Return the messages that the replay adds to a step's request, as a hook would."""
        claimed = {message.id for message in step.claimed}
        return [
            each for each in step.messages if each.id not in claimed and each.kind != "user" and self._is_sent(each)
        ]

    def _is_sent(self, message: RecordedMessage) -> bool:
        return roles.is_sent(message, self._mode, self._family)

    def _reply(self, reply: RecordedReply) -> Json:
        blocks = [self._move(block) if block.get("type") == "tool-call" else block for block in reply.blocks]
        reason = reply.reason
        if reason and reply.failure and reply.retried:
            reason = reason | {"failure": reply.failure | {"providerRetryAfterMs": _NO_WAIT_MS}}
        return {"blocks": blocks, "reason": reason, "usage": reply.usage, "replayState": reply.replay_state}

    def _call(self, session: SessionSteps, step: RecordedStep, call: RecordedCall) -> Json:
        served = {
            "name": call.name,
            "runs": self._runs(session, step, call),
            "writes": roles.path_argument(call),
            "cancels": roles.was_cut_off(call) or roles.was_cancelled(call),
            "result": call.output or call.result,
            "approvals": call.approvals,
            "child": self._recording.children.get(key_of(session, step, call)),
            "job": call.job,
        }
        if call.parent:
            served |= {"parent": call.parent, "arguments": self._move(call.arguments)}
        return served

    # The order

    def _cues(self, session: SessionSteps) -> list[_Cue]:
        notices = [notice for notice in session.notices if not self._is_sent(notice.message)]
        arrivals = [(notice.time, {"mark": f"notice {count}"}) for count, notice in enumerate(notices, 1)]
        cues = sorted([*arrivals, *self._own_cues(session)], key=lambda cue: cue[0])
        return [(time, cue | {"session": session.id}) for time, cue in self._delayed_to_notices(session, cues)]

    def _own_cues(self, session: SessionSteps) -> Iterator[_Cue]:
        for step in session.steps:
            at = f"{step.turn}.{step.number}"
            if step.command and roles.is_replayed(step):
                yield step.time, {"command": step.command, "settings": _settings(step)}
            elif step.begins_turn or step.command:
                begin = {"resume": step.resumed and session is self._recording.root, "route": _route(step.request)}
                messages = self._queued(session, step)
                wakes = len(messages) == len(step.claimed or messages)  # or else the harness does
                yield step.time, begin | {"settings": _settings(step), "messages": messages, "wakes": wakes}
            for attempt, reply in enumerate(step.replies):
                yield reply.time, {"mark": f"reply {at} {attempt}", "turn": step.turn}
            for call in step.calls.values():
                if call.parent is None:
                    yield call.time, {"mark": f"result {at} {call.id}", "turn": step.turn}
            if step.ending:
                yield step.time, {"mark": f"end {step.turn}", "turn": step.turn}

    def _delayed_to_notices(self, child: SessionSteps, cues: list[_Cue]) -> list[_Cue]:
        """Hold a subagent's last reply until just before its parent heard that it had finished.

        The news took a moment to travel, and whatever the parent did in that moment must come first again.
        """
        heard = [
            notice.time
            for session in self._sessions
            for notice in session.notices
            if notice.message.kind == "subagent-settled" and notice.message.source["senderSessionId"] == child.id
        ]
        for time in heard:
            replies = [at for at, cue in cues if at < time and cue.get("mark", "").startswith("reply")]
            cues = [(time - 1 if replies and replies[-1] <= at < time else at, cue) for at, cue in cues]
        return cues


def _cancel_cause(step: RecordedStep) -> Json | None:
    """Return why the turn that ends here must be cancelled. A crash or a fork cut it off, which looks much the same."""
    if step.ending and roles.is_cut(step.ending):
        return {"kind": "user"}
    return step.ending["reason"] if step.ending and step.ending.get("kind") == "aborted" else None


def _settings(*steps: RecordedStep) -> Json:
    changed = {name: data for step in steps for name, data in step.settings.items()}
    return {
        name: {field: changed[name][field] if changed[name].get(field) in values else values[0]}
        for name, (field, values) in _ALLOWED.items()
        if name in changed
    }


def _route(request: RecordedRequest) -> Json:
    """Return the model and the effort that were chosen."""
    chosen = ("provider", "model", "reasoningEffort", "maxTokens")
    return {key: request.config[key] for key in chosen if key in request.config and key not in request.adapter_defaults}


def _presentation(session: SessionSteps) -> str | None:
    """Return how the tools were shown to the model, if it could call them from a program."""
    offered = {name for step in session.steps for name in step.request.tools}
    ran = {call.name for _, call in session.calls() if call.result and not call.result.is_error}
    if "run_code" not in offered | ran:
        return None
    return "ptc" if offered == {"run_code"} else "both"


def _models(requests: list[RecordedRequest]) -> dict[str, dict[str, Json]]:
    """Return what an adapter would say of each model, by provider, in case the harness does not have that provider."""
    providers: dict[str, dict[str, Json]] = {}
    for request in requests:
        config = request.config
        facts = providers.setdefault(str(config.get("provider")), {}).setdefault(str(config.get("model")), {})
        if request.context_window:
            facts["context"] = {"contextWindow": request.context_window}
        if "maxTokens" in request.adapter_defaults:
            facts["defaultMaxTokens"] = config.get("maxTokens")
        if effort := config.get("reasoningEffort"):
            reasoning = facts.setdefault("reasoning", {"efforts": []})
            if (named := {"id": effort, "name": effort}) not in reasoning["efforts"]:
                reasoning["efforts"].append(named)
            if "reasoningEffort" in request.adapter_defaults:
                reasoning["defaultEffort"] = effort
    return providers
