"""The guard's part in the demo. The verdicts are the shipped rules', but no call was ever made."""

import json

from dshw.base.errors import problem
from dshw.guard.store import Decision
from dshw.sessions.dsh.writer import Json
from dshw_tui.demo.writer import Call, SessionWriter

STRAY_SPACE, _CLEAN = "rm -rf ~/ .cache/weather", "git clean -fdx"
# Written out, since loading the rules would slow the demo's start. A test compares them with the real ones.
_RULES = {
    STRAY_SPACE: (
        "delete-everything",
        "This would delete a whole home, a system folder or the root of a file system.",
    ),
    _CLEAN: ("git-clean", "This would delete files that git does not track, and so cannot bring back."),
}


def denied(command: str) -> Call:
    """Return a call that the guard denies. The harness gives such an error no code."""
    return Call("bash", {"command": command}, _guard_message(command), error="")


def make_room(log: SessionWriter) -> None:
    """Write two steps that try to free disk space. The guard denies one, and the user refuses the other."""
    log.step("I will clear the cache first.", denied(STRAY_SPACE))
    refusal = f"The user refused this call. {_guard_message(_CLEAN)}"
    log.step(
        "That had a stray space. The build files can go instead.",
        Call(
            "bash", {"command": _CLEAN}, refusal, error="", approval=(4200, "rejected"), question=_guard_message(_CLEAN)
        ),
    )


def decisions_in(log: SessionWriter) -> list[Decision]:
    calls = (record for record in log.records if record["type"] == "tool/call")
    return [_decision(log.id, record) for record in calls if record["data"]["name"] == "bash"]


def _guard_message(command: str) -> str:
    return "{1} (dshw rule {0})".format(*_RULES[command])


def _decision(session: str, record: Json) -> Decision:
    call = record["data"]
    facts = {"time_ms": record["time"], "session": session, "call_id": call["callId"], "tool": call["name"]}
    facts |= {"turn": call["turn"], "step": call["step"]}
    command = json.loads(call["arguments"])["command"]
    if command not in _RULES:
        return Decision(feature="rules", action="allow", **facts)
    rule, why = _RULES[command]
    facts |= {"rule": rule, "reason": problem(rule, "{why}", why=why), "subject": command}
    if command == _CLEAN:
        return Decision(feature="rules", action="ask", outcome="rejected", ran=False, **facts)
    return Decision(feature="rules", action="deny", **facts)
